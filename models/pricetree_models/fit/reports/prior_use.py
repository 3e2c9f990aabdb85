"""Which prior a version started from, and how far its own market moved it."""

import numpy as np

from pricetree_models.estimators.predictor import Predictor
from pricetree_models.fit.prior.start import encode_sample
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.store.card import PriorUse

_SHARE_DECIMALS = 3


def prior_use(plan: CrossValidationPlan, final: FoldData, predictor: Predictor) -> PriorUse | None:
    prior = plan.prior
    start = plan.start
    if prior is None or start is None:
        return None
    left_out = () if start.variant == prior.whole else prior.groups[start.variant]
    estimates = predictor.behind("price").raw(encode_sample(plan.design, final.encoder))[:, 0]
    local_variance = np.var(estimates - start.estimates)
    total_variance = local_variance + np.var(start.estimates)
    schema = plan.dataset.schema
    local_fields = final.features(schema, local_only=True)
    return PriorUse(
        name=prior.name,
        markets=[market for market in prior.markets if market not in left_out],
        local_share=round(float(local_variance / total_variance), _SHARE_DECIMALS) if total_variance else 0.0,
        fields=[name for name in final.features(schema) if name not in local_fields],
    )
