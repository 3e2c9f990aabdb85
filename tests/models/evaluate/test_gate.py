"""The promotion gate: what it lets through, what it stops, and that it treats both versions alike."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from pricetree_models.evaluate.gate.card_rules import card_objections
from pricetree_models.evaluate.gate.objections import objections
from pricetree_models.evaluate.paired import margin_of_mean, paired_errors
from pricetree_models.fit.job import train_and_pack
from pricetree_models.fit.train_options import Options
from pricetree_models.read.read_report import Tally
from pricetree_models.sample import sample_market
from pricetree_models.store.archive import unpack
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_models.store.evaluation import Baseline, PairedErrors
from pricetree_service import promotion
from pricetree_service.refs import Ref
from pricetree_service.registry.tables import versions
from support import ROOT, dataset_of, price_of, served_model, store, trained

ROWS = sample_market(600)


def candidate(rows, algorithm="ridge", **reading):
    return train_and_pack(dataset_of(rows, **reading), "demo", Options("EUR", algorithm=algorithm))


def without(*names):
    return [{name: value for name, value in row.items() if name not in names} for row in ROWS]


def judged(new, live=None):
    live = live or served_model().version
    return " ".join(objections(live, unpack(new.archive), new.held_out.against(live, new.card)))


def with_evaluation(card, **changes):
    return card.model_copy(update={"evaluation": card.evaluation.model_copy(update=changes)})


@cache
def with_placeholders():
    return candidate([row | {"price": 50_000} if index % 25 == 0 else row for index, row in enumerate(ROWS)])


def test_the_margin_is_that_of_a_t_test_over_hosts():
    by_host = np.random.default_rng(0).normal(size=12)
    low, high = stats.ttest_1samp(by_host, 0).confidence_interval(0.95)
    assert margin_of_mean(by_host.repeat(7), np.arange(12).repeat(7)) == pytest.approx((high - low) / 2)


def test_one_large_host_does_not_drown_a_difference():
    live = np.full(400, 0.2)
    new = np.where(np.arange(400) < 100, 0.9, 0.22)
    version = served_model().version
    assert objections(version, version, paired_errors(live, new, np.arange(400).clip(min=99)))


def test_one_large_host_is_not_a_certain_difference():
    live = np.full(400, 0.2)
    new = np.where(np.arange(400) < 100, 0.4, 0.2)
    version = served_model().version
    assert objections(version, version, paired_errors(live, new, np.arange(400)))
    assert not objections(version, version, paired_errors(live, new, np.arange(400).clip(min=99)))


@pytest.mark.parametrize(
    ("second", "margin", "objects"),
    [(0.208, 0.001, False), (0.212, 0.001, True), (0.25, 0.06, False), (1, None, False)],
)
def test_a_rise_must_pass_both_the_noise_and_the_floor(second, margin, objects):
    version = served_model().version
    errors = PairedErrors(rows=500, hosts=300, first=0.2, second=second, host_difference=second - 0.2, margin=margin)
    assert bool(objections(version, version, errors)) == objects


def test_few_hosts_raise_the_floor():
    version = served_model().version
    errors = PairedErrors(rows=20, hosts=20, first=0.3146, second=0.3454, host_difference=0.0308, margin=0.0287)
    assert not objections(version, version, errors)
    assert objections(version, version, errors.model_copy(update={"second": 0.38}))


def with_scores(card, data_hash, **changes):
    card = with_evaluation(card, overall=card.evaluation.overall.model_copy(update=changes))
    return card.model_copy(update={"provenance": card.provenance.model_copy(update={"data_hash": data_hash})})


@pytest.mark.parametrize(("rows", "data_hash", "objects"), [(20, "b", False), (20, "a", True), (200, "b", True)])
def test_the_share_of_wrong_categories_may_differ_by_its_noise(rows, data_hash, objects):
    card = trained().card
    category = card.evaluation.overall.category
    live = with_scores(card, "a", rows=rows, category=category.model_copy(update={"accuracy": 0.85}))
    new = with_scores(card, data_hash, rows=rows, category=category.model_copy(update={"accuracy": 0.7}))
    assert bool(card_objections(live, new)) == objects


def test_a_first_version_without_a_prior_needs_the_largest_gain():
    def with_gain(card, gain):
        return with_scores(card, "a", rows=20, baselines={"median": Baseline(log_error=stored / (1 - gain))})

    card = trained().card
    stored = card.evaluation.overall.error
    without_prior = card.model_copy(update={"provenance": card.provenance.model_copy(update={"prior": None})})
    assert "could be luck" in card_objections(None, with_gain(without_prior, 0.1))[0]
    assert card_objections(card, with_gain(without_prior, 0.1)) == card_objections(None, with_gain(card, 0.1)) == []
    assert "could be luck" in card_objections(card, with_gain(card, 0.05))[0]


def test_a_target_that_can_be_negative_may_not_change_its_units():
    def version(seed, scale=1, shift=0):
        pairs = np.random.default_rng(seed).normal(size=(40, 2)).tolist()
        rows = [{"size": size, "gain": shift + scale * (3 * size + noise)} for size, noise in pairs]
        return unpack(candidate(rows, target="gain").archive)

    live = version(0)
    assert objections(live, version(1)) == []
    for changed in (version(1, scale=0.01), version(1, shift=273)):
        assert "The gain jumped from" in " ".join(objections(live, changed))


def test_a_version_has_no_advantage_on_its_own_training_rows():
    errors = trained().held_out.against(served_model().version, trained().card)
    assert errors.rows == 600
    assert errors.first == pytest.approx(errors.second, abs=0.002)


def test_an_algorithm_that_knows_its_hosts_is_tried_on_new_hosts_only():
    live = served_model("linear").version
    assert trained().held_out.against(live, trained().card) is None
    grown = candidate(ROWS + sample_market(80, seed=3))
    assert grown.held_out.against(live, grown.card).rows == 80


def test_renumbered_hosts_do_not_pass_for_new_ones():
    new = candidate([row | {"id": f"a{row['id']}", "host_id": f"b{row['host_id']}"} for row in ROWS])
    assert new.held_out.against(served_model().version, new.card) is None


def test_an_added_field_does_not_shift_what_the_live_version_reads():
    new = candidate([{"floor": index % 5} | row for index, row in enumerate(ROWS)], features=["floor"])
    expected = trained().held_out.against(served_model().version, trained().card).first
    assert new.held_out.against(served_model().version, new.card).first == pytest.approx(expected)


def test_placeholders_are_shown_apart_and_stop_nothing(cli, local):
    new = with_placeholders()
    evaluation = new.card.evaluation
    assert (evaluation.overall.rows, evaluation.without_placeholders.rows) == (600, 576)
    assert evaluation.overall.price.mae > 50 * evaluation.without_placeholders.price.mae
    assert trained().card.evaluation.without_placeholders is None

    added = promotion.add_version(local, new, "tester", "gated")
    assert (added.live, added.same_rows.rows) == (True, 576)
    error = evaluation.without_placeholders.error
    assert cli("list", "--json").json()["versions"][1]["error_without_placeholders"] == error
    [line] = [line for line in cli("show", "demo").out.splitlines() if line.startswith("without placeholders")]
    assert f"{error:.4f}" in line


def test_a_worse_algorithm_is_stopped_on_the_same_rows():
    assert "On the same 600 rows, each host as if unseen, the error rose" in judged(trained("tree"))


def test_partly_shuffled_prices_are_stopped_although_they_spoil_both_versions():
    rows = [row | {"price": ROWS[index - 3]["price"]} if index % 3 == 0 else row for index, row in enumerate(ROWS)]
    assert "The out-of-fold error rose" in judged(candidate(rows))


def test_a_lost_field_is_stopped_only_if_it_matters():
    assert "relies on: room_type (in 0% of rows, down from 100%)" in judged(candidate(without("room_type")))
    assert judged(candidate(without("number_of_reviews"))) == ""


def test_lost_host_ids_are_stopped():
    new = candidate(without("host_id"))
    assert new.held_out.against(served_model().version, new.card) is None
    assert "lost host_id" in judged(new)


def test_another_city_with_the_same_prices_is_stopped():
    live = served_model().version
    moved = replace(live, market=live.market + np.array([3, 0]))
    [reason] = objections(live, moved)
    assert reason.startswith("The market moved by 329 km")


def test_prices_by_date_may_be_gained_but_not_lost():
    plain = trained().card
    dated = plain.model_copy(update={"calendar": CalendarCard.model_construct()})
    assert card_objections(plain, dated) == card_objections(dated, dated) == []
    [reason] = card_objections(dated, plain)
    assert "Add --calendar" in reason


def test_stored_errors_of_two_files_may_differ_by_their_noise():
    live = trained().card
    error = live.evaluation.overall.error
    worse = with_evaluation(trained("tree").card, error_margin=error)
    assert "error rose" in card_objections(live, worse)[0]  # Of one file, no difference is the sample's doing.
    provenance = worse.provenance.model_copy(update={"data_hash": "another"})
    assert not any(
        "error rose" in reason for reason in card_objections(live, worse.model_copy(update={"provenance": provenance}))
    )


def test_format_1s_placeholders_do_not_hide_a_worse_candidate():
    card = with_placeholders().card
    assert math.isclose(card.evaluation.overall.error, 0.4, abs_tol=0.1)
    live = with_evaluation(card, without_placeholders=None, margin_without_placeholders=None, error_margin=None)
    tally = Tally(reason="only evaluated on: the price is over 25 times above or below the median", count=24)
    live = live.model_copy(update={"data": live.data.model_copy(update={"rows_discounted": [tally]})})
    assert card_objections(live, card) == []
    assert "median miss rose" in card_objections(live, trained("chaid").card)[0]


def test_a_format_1_version_is_not_tried_on_rows_that_it_knows():
    live = unpack((ROOT / "tests/frozen/format-1/auto.zip").read_bytes())
    assert trained().held_out.against(live, trained().card) is None


def test_a_version_that_goes_live_meanwhile_is_the_one_that_counts(local, monkeypatch):
    local.aliases.promote(Ref("demo", store(local, algorithm="tree")), "live", "tester")
    judge = promotion._judge

    def judge_and_be_overtaken(registry, new):
        verdict = judge(registry, new)
        local.aliases.promote(Ref("demo", 1), "live", "someone else")
        return verdict

    monkeypatch.setattr(promotion, "_judge", judge_and_be_overtaken)
    added = promotion.add_version(local, trained("tree"), "tester", "gated")
    assert (added.version, added.live) == (3, False)


def test_a_damaged_live_version_can_be_replaced_and_compared(cli, local):
    with local.database.writing("demo") as connection:
        connection.execute(versions.update().values(archive=b"damaged"))
    cents = candidate([row | {"price": 100 * price_of(row)} for row in ROWS])
    assert "median price jumped" in promotion.add_version(local, cents, "tester", "gated").objections[0]
    assert "median price jumped" in cli("compare", "demo:1", "demo:2").out
    assert promotion.add_version(local, trained(), "tester", "gated").live
