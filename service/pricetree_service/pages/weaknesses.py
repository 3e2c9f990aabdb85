"""The report's "Where not to trust it": each measured figure that passes its limit, and what was never measured."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pricetree_models.errors import listed
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Scores
from pricetree_models.wording import amount, figure, joined, percent
from pricetree_service.pages.classes import class_results

# These are times the overall figure.
_MAX_SEGMENT_RATIO = 1.3
_MAX_SHORT_REQUEST_RATIO = 1.05

_MIN_COVERAGE = 0.6  # Of the 80% range. Chance seldom takes a segment of 20 rows below this.
_MIN_RECALL = 0.5
_MIN_FIDELITY = {"r2": 0.7, "agreement": 0.8}
_MAX_CONTRADICTIONS = 0.05
_MAX_PEAK_BIAS = 0.1
_MAX_NAMED = 30
_FEW_ROWS = 500


class _Figure(NamedTuple):
    text: str
    excess: float
    """How far it is past its limit. At 0 or below, it is fine."""


class _Check(NamedTuple):
    """A sentence is its `opening`, and then those of its figures that are past their limit, the worst first."""

    opening: str
    figures: list[_Figure]


def weaknesses(card: Card) -> list[str]:
    checks = [*_of_segments(card), *_of_short_request(card), *_of_category(card), *_of_trees(card), *_of_peaks(card)]
    sentences = []
    for opening, figures in checks:
        failed = sorted((one for one in figures if one.excess > 0), key=lambda one: -one.excess)
        if failed:
            sentences.append(f"{opening} {listed((one.text for one in failed), _MAX_NAMED)}.")
    return [*sentences, *_unmeasured(card)]


def short_fields(card: Card) -> str:
    """Those of the short request that the version uses, as words in a sentence."""
    fields = [field for field in card.fields.fields if field.short and field.name in card.features]
    titles = dict.fromkeys(card.fields.title(field.group).lower() for field in fields)
    return joined(list(titles)) if titles else "no field"


def _of_segments(card: Card) -> Iterator[_Check]:
    overall = card.evaluation.overall
    miss_name, write_miss = _miss_wording(card)
    simplest = "the median" if overall.price else "the commonest class"
    for field, segments in card.evaluation.segments.items():
        if field == "band":  # A caller cannot know a listing's true band.
            continue
        misses, errors, ranges, against_simplest = [], [], [], []
        for label, scores in segments.items():
            miss = _typical_miss(scores)
            misses.append(_Figure(f"{label} ({write_miss(miss)})", miss - _MAX_SEGMENT_RATIO * _typical_miss(overall)))
            if misses[-1].excess <= 0:
                errors.append(_Figure(label, scores.error - _MAX_SEGMENT_RATIO * overall.error))
            if scores.price and (coverage := scores.price.coverage) is not None:
                ranges.append(_Figure(f"{label} ({percent(coverage, 0)})", _MIN_COVERAGE - coverage))
            if (baseline := _simplest_error(scores)) is not None:
                text = f"{label} (an error of {figure(baseline)} against {figure(scores.error)})"
                against_simplest.append(_Figure(text, scores.error - baseline))

        where = f"where {card.fields.policy.phrase(field)} is:"
        yield _Check(f"The {miss_name}, {write_miss(_typical_miss(overall))} overall, is far larger {where}", misses)
        yield _Check(f"Some estimates are far off, although the typical one is not, {where}", errors)
        yield _Check(f"The 80% range holds far fewer than that {where}", ranges)
        yield _Check(f"Always answering {simplest} does better {where}", against_simplest)


def _typical_miss(scores: Scores) -> float:
    relative = scores.price.median_percentage_error if scores.price else None
    return scores.error if relative is None else relative


def _miss_wording(card: Card) -> tuple[str, Callable[[float], str]]:
    """What `_typical_miss` is called, and how it is written."""
    price = card.evaluation.overall.price
    if price and price.median_percentage_error is None:
        return "mean miss", lambda miss: amount(miss, card.currency)
    return "typical miss" if price else "share of wrong answers", lambda miss: percent(miss, 0)


def _simplest_error(scores: Scores) -> float | None:
    """On the scale of `scores.error`."""
    if scores.price:
        median = scores.baselines["median"]
        return median.mae if scores.price.log_error is None else median.log_error
    accuracy = scores.baselines["commonest"].accuracy
    return None if accuracy is None else 1 - accuracy


def _of_short_request(card: Card) -> Iterator[_Check]:
    if short := card.evaluation.short_request:
        miss_name, write_miss = _miss_wording(card)
        excess = short.error - _MAX_SHORT_REQUEST_RATIO * card.evaluation.overall.error
        miss = _Figure(write_miss(_typical_miss(short)), excess)
        yield _Check(f"With only {short_fields(card)}, the {miss_name} is", [miss])


def _of_category(card: Card) -> Iterator[_Check]:
    subject = "It" if card.median is None else "Its category"
    recalls = {one.label: one.recall for one in class_results(card) if one.recall is not None}
    figures = [_Figure(f"{label} ({percent(recall, 0)})", _MIN_RECALL - recall) for label, recall in recalls.items()]
    yield _Check(f"{subject} is seldom right where {card.fields.target.name} is:", figures)
    if share := card.evaluation.contradictions:
        rows = _Figure(f"{percent(share, 0)} of rows", share - _MAX_CONTRADICTIONS)
        yield _Check("Its category contradicts its estimate on", [rows])


def _of_trees(card: Card) -> Iterator[_Check]:
    for task, fidelity in card.fidelity.items():
        subject = card.fields.target.name if task == "price" else task
        lowest = min(one for one in (fidelity.full_request, fidelity.short_request) if one is not None)
        follows = _Figure(str(fidelity), _MIN_FIDELITY[fidelity.measure] - lowest)
        yield _Check(f"The {subject} tree, its rules and its paths follow the model only loosely, with", [follows])


def _of_peaks(card: Card) -> Iterator[_Check]:
    if card.calendar and not card.dates_only:
        nights = card.calendar.evaluation
        way = "too low" if nights.peak_bias < 0 else "too high"
        bias = _Figure(f"{percent(abs(nights.peak_bias), 0)} {way}", abs(nights.peak_bias) - _MAX_PEAK_BIAS)
        yield _Check("On the dearest dates, its estimates run", [bias])
        coverage = _Figure(percent(nights.peak_coverage, 0), _MIN_COVERAGE - nights.peak_coverage)
        yield _Check("On the dearest dates, the 80% range holds only", [coverage])


def _unmeasured(card: Card) -> Iterator[str]:
    evaluation = card.evaluation
    yield from card.fields.policy.caveats
    yield from _about_dates(card)
    if evaluation.optimistic:
        yield "The file names no hosts, so the errors here are lower than they will be for new hosts."
    evaluated = evaluation.segments.get("room_type")
    if evaluated and (others := [kind for kind in card.labels.get("room_type", []) if kind not in evaluated]):
        yield f"There were too few listings to judge it on: {listed(others)}."
    if evaluation.overall.rows < _FEW_ROWS:
        yield f"It rests on only {evaluation.overall.rows:,} rows, so the figures here are themselves uncertain."
    prior = card.provenance.prior
    if prior and prior.fields:
        fields = _titles(card, prior.fields)
        yield f"The file lacked these, which count as they do in other markets, untested here: {fields}."
    if unused := [name for name in card.data.empty_fields if name not in card.features]:
        yield f"The file had no values for these, so they make no difference: {_titles(card, unused)}."
    yield "It has not seen anything far outside its training data, and warns when asked about it."
    yield from (note for note in card.data.notes if "made up" in note)


def _about_dates(card: Card) -> Iterator[str]:
    calendar = card.calendar
    if calendar is None:
        if card.fields.policy.target_is_price:
            yield "It was trained without dated prices, so it knows nothing of seasons or events."
        return
    yield f"It has prices from {calendar.first_date} to {calendar.last_date}. Other years repeat these."
    if calendar.nightly:
        yield "Events such as Easter move from year to year, and peaks many months ahead tend to be too low."
    else:
        yield "It had prices on few dates, so it knows the season, but no weekdays or events."


def _titles(card: Card, names: list[str]) -> str:
    return listed(map(card.fields.title, names), len(names))
