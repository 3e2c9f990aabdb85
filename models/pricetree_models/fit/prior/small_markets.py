"""How far off a model of a few listings is, measured on small samples of markets that its variant never saw."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.specs import AUTO, EstimatorSpec
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.store.prior import Prior

SAMPLE_HOSTS = 20
SAMPLES = 3
_TESTED_HOSTS = 300
QUANTILES = 201


def sample_errors(market: Market, prior: Prior, variant: int) -> Array:
    """(kinds of request, tested listings): actual less estimated log price, with one listing for each host."""
    plan = market.plan
    rng = np.random.default_rng(0)
    errors = [np.empty((len(RequestKind), 0))]
    for _ in range(SAMPLES):
        shuffled = rng.permutation(len(plan.hosts))
        _, first_of_each_host = np.unique(plan.hosts[shuffled], return_index=True)
        listings = rng.permutation(shuffled[first_of_each_host])
        trained, tested = np.split(listings[: SAMPLE_HOSTS + _TESTED_HOSTS], [SAMPLE_HOSTS])
        if not len(tested) or len(np.unique(plan.values[trained])) < SAMPLE_HOSTS / 2:
            continue
        small = replace(prepare(plan.dataset.take(trained), None, 0, prior), variant=variant)
        data = FoldData.build(small, None, private=False)
        model = data.fit("price", EstimatorSpec.default(AUTO))
        encoded = data.encoder.encode(plan.dataset.batch.take(tested))
        requests = [as_request(kind, encoded, tested, plan, data.training.masker) for kind in RequestKind]
        errors.append(np.array([plan.scaled[tested] - model.predict(rows)[:, 0] for rows in requests]))
    return np.hstack(errors)


def error_quantiles(errors: Array) -> Array:
    """(kinds of request, quantiles), of all markets' errors together. It has none if no market was large enough."""
    if not errors.size:
        return errors
    return np.ascontiguousarray(np.quantile(errors, np.linspace(0, 1, QUANTILES), axis=1).T)
