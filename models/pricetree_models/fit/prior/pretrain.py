"""Fits a prior on many markets. Each has its own level, so their currencies do not matter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.fit.algorithms.auto import CONSTRAINED_SHARE
from pricetree_models.fit.algorithms.specs import AUTO, EstimatorSpec
from pricetree_models.fit.features.design import Design, lay_out
from pricetree_models.fit.parallel import run_in_parallel, single_threaded
from pricetree_models.fit.prior.joint_ridge import fit_joint_ridge
from pricetree_models.fit.prior.prior_trees import TreeExamples, fit_prior_trees, market_examples, tree_columns
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.fit.prior.vocabulary import CommonWords, blank_terms
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.fit.weights import host_weights
from pricetree_models.progress import Progress, no_progress
from pricetree_models.store.prior import Prior, PriorTerm

MIN_MARKETS = 2
GROUPS = 5
_HOST_WEIGHT_POWER = 0.6
_FITTING = "Fitting the shared effects"

# The errors of small markets are measured on samples of markets that their variant never saw.
SAMPLE_HOSTS = 20
SAMPLES = 3
_TESTED_HOSTS = 300
QUANTILES = 201


def pretrain(
    name: str, markets: Sequence[Market], words: CommonWords, progress: Progress = no_progress, jobs: int = -1
) -> Prior:
    if len(markets) < MIN_MARKETS:
        raise CannotTrain(
            "A prior holds what markets have in common, so it takes two or more that are large enough, not "
            f"{len(markets)}. Give a file for each, or split one with ",
            Option("per", "COLUMN"),
            ".",
        )
    prior = _fit_prior(name, [market.without_activity() for market in markets], words, progress, jobs)
    if not any(market.has_activity for market in markets):
        return prior
    return replace(prior, with_activity=_fit_prior(name, markets, words, progress, jobs))


def _fit_prior(name: str, markets: Sequence[Market], words: CommonWords, progress: Progress, jobs: int) -> Prior:
    group_count = min(GROUPS, len(markets))
    groups = np.arange(len(markets)) % group_count

    with single_threaded():
        progress(_FITTING, 0, 1)
        blank = blank_terms(markets, words)
        if not blank:
            raise CannotTrain(
                "The markets have no field in common. Map their columns with ",
                Option("column", {"THEIRS": "OURS"}),
                ".",
            )
        designs = [_design(market, blank) for market in markets]
        targets = [_centred_prices(market, design) for market, design in zip(markets, designs, strict=True)]
        weights = _row_weights(designs)
        row_groups = groups.repeat([len(target) for target in targets])
        joint = fit_joint_ridge(designs, blank, np.concatenate(targets), np.concatenate(weights), row_groups)
        progress(_FITTING, 1, 1)

        columns = tree_columns(designs, blank)
        terms = _leaving_room_for_trees(joint.terms, {column.term for column in columns.values() if column.direction})
        remainders = [target - own for target, own in zip(targets, joint.own_parts, strict=True)]
        examples = _tree_examples(designs, terms, groups, list(columns), remainders, weights)
        variants = range(group_count + 1)
        fits = [
            partial(fit_prior_trees, examples, groups[examples.markets] != left_out, columns) for left_out in variants
        ]
        trees = run_in_parallel(fits, jobs, "Fitting the trees", progress)

        prior = Prior(
            name=name,
            groups=tuple(tuple(market.name for market in markets[group::group_count]) for group in range(group_count)),
            listings=len(row_groups),
            terms=terms,
            tree_inputs=tuple(columns),
            directions=tuple(column.direction for column in columns.values()),
            trees=tuple(trees),
            small_market_errors=np.empty((0, 0)),
        )
        trials = [
            partial(_sample_errors, market, prior, int(group)) for market, group in zip(markets, groups, strict=True)
        ]
        errors = run_in_parallel(trials, jobs, "Measuring the error in small markets", progress)
    return replace(prior, small_market_errors=_error_quantiles(np.hstack(errors)))


def _design(market: Market, blank: dict[str, PriorTerm]) -> Design:
    plan = market.plan
    return lay_out(plan.dataset, plan.hosts, plan.host_folds, blank, plan.keys)


def _centred_prices(market: Market, design: Design) -> Array:
    return np.asarray(market.plan.scaled[design.sample] - np.median(market.plan.scaled))


def _row_weights(designs: Sequence[Design]) -> list[Array]:
    """A market four times as large counts twice as much."""
    by_market = [host_weights(design.hosts[design.sample], _HOST_WEIGHT_POWER) for design in designs]
    usual_total = np.mean([weights.sum() for weights in by_market])
    return [weights * np.sqrt(usual_total / weights.sum()) for weights in by_market]


def _leaving_room_for_trees(terms: dict[str, PriorTerm], constrained: set[str]) -> dict[str, PriorTerm]:
    """Shrinks the effects that monotone trees can only add to; see `CONSTRAINED_SHARE`."""
    return {
        name: replace(term, weights=term.weights * np.float32(CONSTRAINED_SHARE)) if name in constrained else term
        for name, term in terms.items()
    }


def _tree_examples(
    designs: Sequence[Design],
    terms: dict[str, PriorTerm],
    groups: Array,
    input_names: list[str],
    targets: Sequence[Array],
    weights: Sequence[Array],
) -> TreeExamples:
    by_market = [
        market_examples(design, terms, group, input_names, target, own_weights)
        for design, group, target, own_weights in zip(designs, groups, targets, weights, strict=True)
    ]
    inputs, remainders, row_weights = map(np.concatenate, zip(*by_market, strict=True))
    markets = np.arange(len(designs)).repeat([len(market_inputs) for market_inputs, _, _ in by_market])
    return TreeExamples(inputs, remainders, row_weights, markets)


def _sample_errors(market: Market, prior: Prior, variant: int) -> Array:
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


def _error_quantiles(errors: Array) -> Array:
    """(kinds of request, quantiles), of all markets' errors together. It has none if no market was large enough."""
    if not errors.size:
        return errors
    return np.ascontiguousarray(np.quantile(errors, np.linspace(0, 1, QUANTILES), axis=1).T)
