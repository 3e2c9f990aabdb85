"""An evaluation as data. The terminal, the API and the report all render these."""

from pricetree_models.record import Record


class PriceMetrics(Record):
    """Errors of the estimate. Relative ones are null for a target that can be zero or negative."""

    mae: float
    """Mean absolute error, in the target's units."""
    rmse: float
    """Root mean squared error, in the target's units."""
    r2: float | None
    """The share of the variance that the estimates explain, in the target's units. Null if it has none."""
    log_error: float | None
    """Mean absolute error of the logarithm: the headline error."""
    median_percentage_error: float | None
    """Half the estimates miss by less than this share of the actual price."""
    bias: float | None
    """The median of estimate over actual, less 1."""
    within_10: float | None
    """The share of estimates within 10% of the actual price."""
    within_20: float | None
    """The share of estimates within 20% of the actual price."""
    coverage: float | None = None
    """The share of actual prices inside the 80% range."""
    width: float | None = None
    """The median of high less low, in the target's units."""

    @property
    def error(self) -> float:
        return self.mae if self.log_error is None else self.log_error


class CategoryMetrics(Record):
    """With two classes, precision, recall and F1 are those of the second; with more, their plain mean."""

    accuracy: float
    """The share of rows that get the right class."""
    precision: float
    """Of the rows that are given a class, the share that have it."""
    recall: float
    """Of the rows that have a class, the share that are given it."""
    f1: float
    """The harmonic mean of precision and recall."""
    log_loss: float
    """The mean of minus the logarithm of the right class's probability. Lower is better."""
    auc: float | None
    """Null where only one class occurs."""
    top_k_accuracy: dict[str, float]
    """The share of rows whose class is among the k likeliest, by k."""
    confusion: list[list[int]]
    """A row for each actual class, a column for each predicted one."""

    @property
    def class_shares(self) -> list[float]:
        """Of the actual classes that occur."""
        counts = [sum(row) for row in self.confusion]
        return [count / sum(counts) for count in counts if count]


class Baseline(Record):
    """Always answering the training mean, the training median, or the commonest class."""

    mae: float | None = None
    """Its mean absolute error, in the target's units. Null for a class."""
    rmse: float | None = None
    """Its root mean squared error, in the target's units. Null for a class."""
    log_error: float | None = None
    """Its mean absolute error of the logarithm, where the target is positive."""
    accuracy: float | None = None
    """The share of rows that have the commonest class. Null for a number."""


class Scores(Record):
    rows: int
    """How many were scored."""
    price: PriceMetrics | None
    """Null where the model predicts a label."""
    category: CategoryMetrics
    """How often, and how surely, the band or label is right."""
    baselines: dict[str, Baseline]
    """What the simplest answers score on the same rows, by their names."""

    @property
    def error(self) -> float:
        """One figure to compare versions by: the price's error, or else the share of wrong labels."""
        return self.price.error if self.price else 1 - self.category.accuracy


class PairedErrors(Record):
    """Two versions on the same rows. An error is of the logarithm, in the target's units, or the share of misses."""

    rows: int
    hosts: int
    first: float
    second: float
    host_difference: float
    """The second error less the first, where each host counts once."""
    margin: float | None
    """Of that difference, with 95% confidence. Null where the hosts are too few to tell."""


class Curve(Record):
    label: str
    """What it is drawn for, such as a class."""
    x: list[float]
    """Each point's place along the horizontal axis."""
    y: list[float]
    """Each point's height."""


class PruningStep(Record):
    """One line of rpart's table. Complexity and errors are shares of the error without any split."""

    complexity: float
    """The least gain that a split must bring to stay in this tree."""
    splits: int
    """How many the tree has left."""
    training_error: float
    """On the rows that the tree was fitted on."""
    cross_validated_error: float
    """On rows that were held out."""
    standard_error: float
    """Of the cross-validated error."""
    chosen: bool
    """True for the tree that was kept."""


class Diagnostics(Record):
    """What only some algorithms have to say about their fit."""

    pruning: list[PruningStep] = []
    """For a pruned tree: each size that was tried."""
    out_of_bag_error: float | None = None
    """A forest's error on hosts that each tree did not draw: on the model's scale, or the share of wrong labels."""
    margins: Curve | None = None
    """The share of rows (y) at each out-of-bag margin (x): the right class's vote less the best other's."""
    notes: list[str] = []
    """What else the algorithm reports, in words."""


class Evaluation(Record):
    """Every row is predicted by models that were fitted without its fold."""

    method: str
    """How rows were held out, in words."""
    optimistic: bool
    """True where rows of one host could not be kept together."""
    overall: Scores
    """On all rows, each with every field that it has."""
    error_margin: float | None = None
    """The price's overall error is within so much of what these folds found, with 95% confidence."""
    without_placeholders: Scores | None = None
    """The same without prices far from all others. Null where there are none, and for a version of 0.1.0."""
    margin_without_placeholders: float | None = None
    """The 95% margin of that error."""
    short_request: Scores | None
    """With only position, room type, guests, bedrooms and bathrooms given."""
    segments: dict[str, dict[str, Scores]]
    """By room type, band and neighbourhood, where there are enough rows."""
    contradictions: float | None
    """How often the category is not the estimate's band."""
    coverage: list[Curve]
    """The coverage asked for (x) against that reached (y)."""
    calibration: list[Curve]
    """The probability given (x) against how often it came true (y)."""
    roc: list[Curve]
    """False positive rate (x) against true positive rate (y), for each class."""
    diagnostics: dict[str, Diagnostics]
    """For the `price` and the `category` model."""
