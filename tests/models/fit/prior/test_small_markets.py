"""What is said about a market of a few listings, or of a few columns, is true and of use."""

from pricetree_models.evaluate.gate.card_rules import no_better_than_baseline
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.store.evaluation import Baseline
from support import SHORT, dataset_of, fit, price_of, trained


def test_the_form_offers_the_priors_commonest_amenities_and_labels_first():
    rows = [{name: row[name] for name in (*SHORT, "price")} for row in sample_market(20)]
    labels = fit(dataset_of(rows)).version.card.labels
    assert {"Wifi", "Kitchen", "TV"} <= set(labels["amenities"][:10])
    assert set(labels["property_type"][:2]) == {"Apartment", "House"}


def test_always_the_commonest_of_two_classes_is_right_at_least_half_the_time():
    assert trained(rows=10).card.evaluation.overall.baselines["commonest"].accuracy >= 0.5


def test_a_gain_that_could_be_luck_is_not_called_no_gain():
    scores = trained(rows=10).card.evaluation.overall

    def finding(median_error):
        baselines = {"median": Baseline(log_error=median_error)}
        return no_better_than_baseline(scores.model_copy(update={"baselines": baselines}))

    assert "is no better" in finding(scores.error)
    assert "may be no better" in finding(1.2 * scores.error)
    assert "On 10 rows that could be luck" in finding(1.2 * scores.error)


def test_chance_is_not_called_drift(cli, local, tmp_path):
    cli("train", write_sample(tmp_path / "town.csv", sample_market(20)), "--name", "town")

    def drifted(rows):
        found = cli("evaluate", "town", write_sample(tmp_path / "later.csv", rows), "--json").json()
        return {one["field"] for one in found["drift"] if one["level"] in ("moderate", "large")}

    later = sample_market(100, seed=3)
    assert drifted(later) == set()
    assert drifted([row | {"price": 4 * price_of(row)} for row in later]) == {"price"}
