"""The training job and the scorer, as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from pricetree._arguments import as_names, as_texts, read_options
from pricetree._frames import from_columns, spooled
from pricetree._messages import python_errors
from pricetree._tables import FilePath, in_memory
from pricetree._train import train
from pricetree_models.arrays import Array
from pricetree_models.errors import BadListing
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.read.blocks import Block
from pricetree_models.read.checks.log_prices import MAX_LOGARITHM
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import records_at
from pricetree_models.schema.fields import Field, Listing
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key
from pricetree_models.score.blocks import price_block
from pricetree_models.tables.job import Answer, Question, open_job

_PRICE = LISTING.target.name
_TRANSFORMED_PRICE = "transformed_price"
_MONEY = english_words("price fee revenue")
_FLOAT32_ROUNDING = 1e-6
_CALLERS_FRAME = 3  # A warning points past `predict` and its decorator.


class PriceRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Learns the nightly price `y` from the listings `X` as `pricetree.train` does, and stores nothing.

    The parameters are those of `train`. A frame's columns are read by name, and `y` is matched to its rows by position,
    whatever its index. A price that is still in `X` is not read. An array, a frame with none of the six basic fields,
    or one with a `target` to call `y` by, is learnt from as any table. So are logarithms and scaled prices.

    After `fit`, `model_` is the `Model`, with its ranges, explanations and `store`.
    """

    def __init__(
        self,
        *,
        algorithm: str = "auto",
        params: Mapping[str, object] | None = None,
        seed: int = 0,
        currency: str | None = None,
        prior: FilePath | None = None,
        comparables: bool = True,
        target: str | None = None,
        features: Iterable[str] = (),
        ignore: Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
        types: Mapping[str, str] | None = None,
        with_activity: bool = False,
        increasing: Iterable[str] = (),
        decreasing: Iterable[str] = (),
    ) -> None:
        self.algorithm = algorithm
        self.params = params
        self.seed = seed
        self.currency = currency
        self.prior = prior
        self.comparables = comparables
        self.target = target
        self.features = features
        self.ignore = ignore
        self.columns = columns
        self.types = types
        self.with_activity = with_activity
        self.increasing = increasing
        self.decreasing = decreasing

    @python_errors()
    def fit(self, X: Any, y: Any) -> Self:
        """A row without a usable price is left out, and a bad value counts as missing."""
        if y is None:
            raise ValueError("PriceRegressor requires y to be passed, but the target y is None.")
        frame = self._as_frame(X, fitting=True)
        prices = column_or_1d(y, warn=True)
        check_consistent_length(frame, prices)
        if prices.dtype.kind == "f" and not np.isfinite(prices).any():
            raise ValueError("y has no finite price.")

        name = self.target or _PRICE
        if name == _PRICE and _is_transformed(prices):
            name = _TRANSFORMED_PRICE
        renames = as_texts("columns", self.columns)
        price_keys = {name_key(name), name_key(_PRICE)}
        columns = {theirs: ours for theirs, ours in renames.items() if name_key(ours) not in price_keys}
        price_keys.update(map(name_key, renames.keys() - columns))
        frame = frame.drop(column for column in frame.columns if name_key(column) in price_keys)
        ignore = [column for column in as_names(self.ignore) if name_key(column) not in price_keys]
        options = self.get_params() | {"columns": columns, "ignore": ignore, "target": None}

        if name == _PRICE and any(field.short for field in self._listing_fields(frame).values()):
            frame = self._with_whole_counts(frame)
        else:
            money = [column for column in frame.columns if english_words(column) & _MONEY]
            ignore += [column for column in money if column not in as_names(self.features)]
            options |= {"target": name, "types": {**as_texts("types", self.types), name: "number"}}
        frame = frame.hstack(from_columns([name], [prices]))
        self.model_ = train(frame, **options)
        return self

    @python_errors()
    def predict(self, X: Any) -> Array:
        """(rows,): the estimates. A row that `model_` would refuse is priced without its bad values, and warned of."""
        check_is_fitted(self)
        frame = self._as_frame(X, fitting=False)
        question = _Estimates(self.model_._served, COVERAGE)
        if question.schema.listings:
            frame = self._with_whole_counts(frame)
        with open_job(question, spooled(frame), read_options(None, (), "utf-8", None)) as job:
            estimates = list(job.run(lambda answer: answer.table["estimate"]))
        totals = job.totals
        if totals.failed:
            message = f"{totals.failed:,} of {totals.rows:,} rows were priced without their bad values. The first: "
            warnings.warn(f"{message}{totals.first_error}", stacklevel=_CALLERS_FRAME)
        return np.concatenate([np.empty(0), *estimates])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _as_frame(self, X: Any, fitting: bool) -> pl.DataFrame:
        if isinstance(X, pl.LazyFrame):
            X = X.collect()
        if _has_named_columns(X):
            if fitting:
                validate_data(self, X, skip_check_array=True)
            return in_memory(X).frame.lazy().collect()
        min_rows = 2 if fitting else 1
        array = validate_data(self, X, reset=fitting, dtype=None, ensure_all_finite=False, ensure_min_samples=min_rows)
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(array.shape[1])])
        return from_columns(names, array.T)

    def _with_whole_counts(self, frame: pl.DataFrame) -> pl.DataFrame:
        """An imputer or a grid of `partial_dependence` gives homes 1.4 bedrooms."""
        counts = [name for name, field in self._listing_fields(frame).items() if field.whole]
        return frame.with_columns(frame[name].round() for name in counts if frame[name].dtype.is_float())

    def _listing_fields(self, frame: pl.DataFrame) -> dict[str, Field]:
        """By column name."""
        renames = as_texts("columns", self.columns)
        matches = {column: LISTING.find(renames.get(column, column)) for column in frame.columns}
        return {column: match.field for column, match in matches.items() if match}


class _Estimates(Question):
    """A number for every row, since one gap would spoil the score of a whole fold."""

    def column_types(self) -> dict[str, type]:
        return {"estimate": float}

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        parsed = block.parse(conventions)
        predictions = price_block(self.model, parsed)
        estimates = predictions.columns().scored.estimates.copy()
        refused = np.array(list(predictions.errors), np.intp)
        estimates[refused] = list(map(self._without_bad_values, records_at(parsed.columns, refused)))
        return Answer({"estimate": estimates}, predictions.errors)

    def _without_bad_values(self, listing: Listing) -> float | None:
        """As training reads such a row. With nothing left, it gets the market's median."""
        try:
            price = self.model.predict(listing)["price"]
        except BadListing as error:
            fields = self.schema.by_name
            bad = {fields[fault.field].group for fault in error.faults if fault.field in fields}
            rest = {name: value for name, value in listing.items() if fields[name].group not in bad}
            return self._without_bad_values(rest) if len(rest) < len(listing) else self.model.version.card.median
        return price["estimate"] if price else None


def _has_named_columns(X: Any) -> bool:
    """pandas numbers the columns that were given no names."""
    names = X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ())
    return any(isinstance(name, str) for name in names)


def _is_transformed(prices: Array) -> bool:
    """Logarithms and scaled prices are small, and no whole cents. As prices, they would be refused or left out."""
    if prices.dtype.kind != "f":
        return False
    known = prices[np.isfinite(prices)]
    are_cents = np.isclose(known, known.round(2), rtol=_FLOAT32_ROUNDING)
    middle = np.median(known)
    return bool(middle <= 0 or (middle <= MAX_LOGARITHM and are_cents.mean() < 0.5))
