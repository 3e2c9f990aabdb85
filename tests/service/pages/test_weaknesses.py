"""The report's "Where not to trust it"."""

from pricetree_models.store.card import Fidelity
from pricetree_models.store.evaluation import Baseline
from pricetree_service.pages.weaknesses import weaknesses
from support import trained, trained_table


def changed(record, **values):
    return record.model_copy(update=values)


def scores(miss=0.31, error=0.4, coverage=0.8, of_the_median=0.6):
    usual = trained().card.evaluation.overall
    price = changed(usual.price, median_percentage_error=miss, log_error=error, coverage=coverage)
    return changed(usual, price=price, baselines={"median": Baseline(log_error=of_the_median)})


def added(card, evaluation=None, **values):
    """The sentences that these changes bring."""
    other = changed(card, evaluation=changed(card.evaluation, **evaluation or {}), **values)
    return [sentence for sentence in weaknesses(other) if sentence not in weaknesses(card)]


def test_each_weak_segment_is_named_with_its_figure_and_the_worst_comes_first():
    card = trained().card
    card = changed(card, evaluation=changed(card.evaluation, overall=scores(), segments={}))
    areas = {
        "Sound": scores(miss=0.39, error=0.5, coverage=0.7),
        **{f"Area {number}": scores(miss=0.45) for number in range(7)},
        "Worst": scores(miss=0.62),
        "Mixed": scores(error=0.55),
        "Narrow": scores(coverage=0.5),
        "Uniform": scores(of_the_median=0.25),
    }
    sentences = added(card, {"segments": {"neighbourhood": areas, "band": {"high": scores(miss=0.9)}}})
    assert [sentence.split(" where the neighbourhood is: ") for sentence in sentences] == [
        [
            "The typical miss, 31% overall, is far larger",
            f"Worst (62%), {', '.join(f'Area {number} (45%)' for number in range(7))}.",
        ],
        ["Some estimates are far off, although the typical one is not,", "Mixed."],
        ["The 80% range holds far fewer than that", "Narrow (50%)."],
        ["Always answering the median does better", "Uniform (an error of 0.2500 against 0.4000)."],
    ]


def test_a_loose_summary_a_contradicting_category_and_missed_peaks_are_named():
    card = trained(calendar=True).card
    fidelity = card.fidelity | {"category": Fidelity("agreement", 0.9, 0.35)}
    nights = changed(card.calendar.evaluation, peak_bias=-0.2, peak_coverage=0.5)
    assert added(
        card, {"contradictions": 0.28}, fidelity=fidelity, calendar=changed(card.calendar, evaluation=nights)
    ) == [
        "Its category contradicts its estimate on 28% of rows.",
        "The category tree, its rules and its paths follow the model only loosely, with 35% agreement on the basic "
        "fields, and 90% agreement on all.",
        "On the dearest dates, its estimates run 20% too low.",
        "On the dearest dates, the 80% range holds only 50%.",
    ]
    assert added(card, {"contradictions": 0.02}, fidelity={"price": Fidelity("r2", 0.8, None)}) == []


def test_a_model_of_a_label_is_held_against_the_commonest_class():
    card = trained_table("table").card
    overall = card.evaluation.overall
    weak = changed(
        overall, category=changed(overall.category, accuracy=0.3), baselines={"commonest": Baseline(accuracy=0.6)}
    )
    often_wrong, worse = added(card, {"segments": {"constructor": {"a": weak}}})
    assert often_wrong.startswith("The share of wrong answers, ")
    assert worse.startswith("Always answering the commonest class does better")
    assert worse.endswith("where constructor is: a (an error of 0.4000 against 0.7000).")
