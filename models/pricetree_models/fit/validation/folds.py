"""One fold's training data, with an encoder that saw no other rows' target, and the models fitted on it."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoder
from pricetree_models.estimators.model import outputs
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.algorithms.training_data import Fitted, TrainingData
from pricetree_models.fit.features.fit_encoder import fit_encoder
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.randomness import mixed
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.schema.fields import Schema, Task


@dataclass(frozen=True)
class Noise:
    """What is added to the target before any model learns it; see `privacy.py`."""

    values: Array
    """(the plan's rows,), on the price model's scale."""
    trust: float
    """As in `TrainingData`."""


@dataclass(frozen=True)
class FoldModel:
    fitted: Fitted
    to_all_classes: Array | None = None
    """(classes in the fold, all classes), one-hot, since a fold may lack a rare class. None for a price model."""

    def predict(self, rows: Array) -> Array:
        """(rows, outputs): the estimate on the model's scale, or every class's probability."""
        predicted = outputs(self.fitted.model, rows)
        return predicted if self.to_all_classes is None else predicted @ self.to_all_classes


@dataclass(frozen=True)
class FoldData:
    encoder: Encoder
    training: TrainingData
    """As the price model gets it."""
    held_out: Array
    """(the fold's rows, columns)."""
    classes: Array
    """(rows,): each training row's band or class."""
    for_category: TrainingData
    """With classes as its target. It also has the placeholder prices of a band that has no others."""
    class_count: int
    """In the whole dataset."""

    @staticmethod
    def build(plan: CrossValidationPlan, fold: int | None, private: bool, noise: Noise | None = None) -> "FoldData":
        """From the rows outside `fold`; or with None from all rows, for the final models."""
        schema = plan.dataset.schema
        rows = plan.training_rows(fold)
        _, hosts = np.unique(plan.hosts[rows], return_inverse=True)  # Numbered from 0 again.
        target = plan.scaled + noise.values if noise else plan.scaled
        trust = noise.trust if noise else 1.0
        encoder = fit_encoder(plan.design, target, rows, plan.start, trust * plan.recency)
        encoded = encoder.encode(plan.dataset.batch, plan.design.known)
        keys = mixed(plan.keys + np.uint64(plan.seed))
        training = TrainingData(
            rows=encoded[rows],
            columns=encoder.columns,
            target=target[rows],
            classes=0,
            hosts=hosts,
            recency=plan.recency[rows],
            keys=keys[rows],
            masker=FeatureMasker(schema, encoder.columns),
            policy=schema.policy,
            log=plan.target.log,
            private=private,
            seed=plan.seed,
            prior_trees=plan.start.trees if plan.start else None,
            trust=trust,
        )
        of_absent_class = np.flatnonzero((plan.folds != fold) & ~np.isin(plan.classes, plan.classes[rows]))
        category_rows = np.union1d(rows, of_absent_class)
        for_category = replace(
            training,
            rows=encoded[category_rows] if len(of_absent_class) else training.rows,
            target=plan.classes[category_rows],
            hosts=np.unique(plan.hosts[category_rows], return_inverse=True)[1],
            recency=plan.recency[category_rows],
            keys=keys[category_rows],
            log=False,
        )
        held_out = encoded[plan.folds == fold]
        return FoldData(encoder, training, held_out, plan.classes[rows], for_category, len(plan.target.labels))

    def features(self, schema: Schema, local_only: bool = False) -> list[str]:
        """The fields that the encoder reads, in the schema's order; with `local_only`, those that the rows have."""
        used = {column.field for column in self.encoder.columns if column.local or not local_only}
        return [name for name in schema.by_name if name in used]

    def fit(self, task: Task, spec: EstimatorSpec) -> FoldModel:
        if task == "price":
            return FoldModel(spec.fit(self.training))
        present, renumbered = np.unique(self.for_category.target, return_inverse=True)
        training = replace(self.for_category, target=renumbered.astype(float), classes=len(present))
        if len(present) == 1:  # The libraries refuse to fit one class.
            spec = EstimatorSpec.default("mean")
        return FoldModel(spec.fit(training), to_all_classes=np.eye(self.class_count)[present])
