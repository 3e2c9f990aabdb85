"""Fits a prior on many markets. Each has its own level, so their currencies do not matter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hosts import HOST
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.fit.algorithms.auto import CONSTRAINED_SHARE
from pricetree_models.fit.features.design import Design, lay_out
from pricetree_models.fit.parallel import run_in_parallel, single_threaded
from pricetree_models.fit.prior.common_words import CommonWords
from pricetree_models.fit.prior.joint_ridge import fit_joint_ridge
from pricetree_models.fit.prior.prior_trees import TreeExamples, fit_prior_trees, market_examples, tree_columns
from pricetree_models.fit.prior.small_markets import error_quantiles, sample_errors
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.fit.prior.vocabulary import blank_terms
from pricetree_models.fit.weights import host_weights
from pricetree_models.progress import Progress, no_progress
from pricetree_models.store.prior import Prior, PriorTerm

LEAST_MARKETS = 2
GROUPS = 5
_HOST_WEIGHT_POWER = 0.6
_FITTING = "Fitting the shared effects"


def pretrain(
    name: str, markets: Sequence[Market], words: CommonWords, progress: Progress = no_progress, jobs: int = -1
) -> Prior:
    if len(markets) < LEAST_MARKETS:
        raise CannotTrain(
            "A prior holds what markets have in common, so it takes two or more that are large enough, not "
            f"{len(markets)}. Give a file for each, or split one with ",
            Option("per", "COLUMN"),
            ".",
        )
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
        terms = _leaving_room_for_trees(joint.terms, {column.term for column in columns.values() if column.monotone})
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
            trees=tuple(trees),
            small_market_errors=np.empty((0, 0)),
        )
        trials = [
            partial(sample_errors, market, prior, int(group)) for market, group in zip(markets, groups, strict=True)
        ]
        errors = run_in_parallel(trials, jobs, "Measuring the error in small markets", progress)
    return replace(prior, small_market_errors=error_quantiles(np.hstack(errors)))


def _design(market: Market, blank: dict[str, PriorTerm]) -> Design:
    plan = market.plan
    return lay_out(plan.dataset, plan.hosts, plan.host_folds, blank, plan.seed)


def _centred_prices(market: Market, design: Design) -> Array:
    return np.asarray(market.plan.scaled[design.sample] - np.median(market.plan.scaled))


def _row_weights(designs: Sequence[Design]) -> list[Array]:
    """A market four times as large counts twice as much."""
    by_market = [host_weights(design.known[design.sample, HOST], _HOST_WEIGHT_POWER) for design in designs]
    usual_total = np.mean([weights.sum() for weights in by_market])
    return [weights * np.sqrt(usual_total / weights.sum()) for weights in by_market]


def _leaving_room_for_trees(terms: dict[str, PriorTerm], constrained: set[str]) -> dict[str, PriorTerm]:
    """See `CONSTRAINED_SHARE`."""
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
