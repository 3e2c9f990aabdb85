"""What the report says, and that all of it can be read: on a desktop, on a phone and on paper."""

import math
import re
import statistics
from datetime import date
from functools import cache
from itertools import pairwise

import pytest

from pricetree_models.explain.amenity_worths import amenity_worths
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.store.evaluation import Baseline
from pricetree_service.calendar_wording import event_dates
from pricetree_service.cli.output import render
from pricetree_service.pages.charts import year_chart
from pricetree_service.pages.report import render_report
from pricetree_service.pages.tree import draw_tree
from support import ROOT, dataset_of, estimate, fit, price_of, served_model

A4_WIDTH = 688  # In CSS pixels, between the margins.
VIEWS = [("screen", 1200), ("screen", 390), ("screen", 320), ("print", A4_WIDTH)]
LONG_NAME = "The Quarter Beyond the Old Northern Harbour Wall of "

# Whatever passes the page's edge or the figure that holds it, is cut off in a box, or is tiny.
ILLEGIBLE = """() => [...document.querySelectorAll("td, th, .node, p, li, figcaption, svg text")].filter((one) => {
  const box = one.getBoundingClientRect();
  if (!box.width || !one.textContent.trim()) return false;
  const frame = one.closest(".scroll");
  if (frame && getComputedStyle(frame).overflowX === "auto" && innerWidth < 400) return false;
  const edge = (one.closest("figure") ?? document.documentElement).getBoundingClientRect().right;
  const { a, b } = one.getScreenCTM?.() ?? { a: 1, b: 0 };
  const size = parseFloat(getComputedStyle(one).fontSize) * Math.hypot(a, b);
  return box.right > edge + 1 || size < (innerWidth < 360 ? 8.5 : 9);
}).map((one) => one.textContent)"""
CUT_OR_OVERPRINTED = """(plot) => {
  const texts = [...plot.querySelectorAll("text")].map((one) => [one.textContent, one.getBoundingClientRect()]);
  const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isCut = (box) => box.left < plot.getBoundingClientRect().left;
  return texts.filter(([, box]) => isCut(box) || texts.some(([, other]) => meet(box, other))).map(([text]) => text);
}"""


@cache
def deep_tree():
    rows = [row | {"neighbourhood": LONG_NAME + row["neighbourhood"]} for row in sample_market(400)]
    rows[0]["price"] = 50_000
    return fit(
        dataset_of(rows), algorithm="tree", params={"cp": "0"}, bands="cheap:80,middling:130.5,dear", currency="SEK"
    )


@cache
def many_labels():
    """The last two kinds cannot be told from the first."""
    sizes = [*range(16), 0, 0]
    rows = [
        {"size": size, "kind": f"kind {kind:02}"} for kind, size in enumerate(sizes) for _ in range(10 if kind else 40)
    ]
    return fit(dataset_of(rows, target="kind", features=["size"]), algorithm="tree", params={"max_depth": "16"})


def text_of(model):
    page = render_report(model, "town", 1).partition("<body>")[2]
    return " ".join(re.sub("<[^>]+>", " ", page).split())


def rules_of(node):
    return [rule for child in node["children"] for rule in (child["rule"], *rules_of(child))]


def test_nothing_is_cut_off_or_tiny_on_any_medium(page):
    for model in (served_model(calendar=True), deep_tree(), many_labels()):
        page.set_content(render_report(model, "town", 1))
        for media, width in VIEWS:
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(ILLEGIBLE) == [], (media, width)
            assert page.evaluate("document.documentElement.scrollWidth") == width
        shown = page.locator(".node .rule").all_inner_texts()
        assert set(rules_of(model.outline().root)) <= {rule.removesuffix("\xa0•") for rule in shown}
    assert page.locator(".confusion tr").last.locator("td:visible").count() == 18


def test_the_trees_picture_has_whole_rules_in_boxes_that_do_not_overlap(page):
    tree = deep_tree().outline()
    page.set_content(draw_tree(tree, deep_tree().version.card))
    nodes = page.eval_on_selector_all(
        "g",
        """(all) => all.map((one) => ({
          text: [...one.querySelectorAll("text")].map((line) => line.textContent).join(" "),
          box: one.querySelector(".box").getBoundingClientRect(),
          lines: [...one.querySelectorAll("text")].map((line) => line.getBoundingClientRect()),
        }))""",
    )
    for rule, node in zip(rules_of(tree.root), nodes[1:], strict=True):
        box = node["box"]
        assert node["text"].startswith(rule)
        assert all(line["right"] <= box["right"] and line["bottom"] <= box["bottom"] for line in node["lines"])
        below = [other["box"] for other in nodes if other["box"]["x"] == box["x"] and other["box"]["y"] > box["y"]]
        assert all(other["top"] >= box["bottom"] for other in below)


def test_a_year_stands_under_a_month_of_its_own_at_every_width(page):
    version = served_model(calendar=True).version
    card = version.card.calendar.model_copy(update={"events": []})
    for first_month in (9, 10):  # A phone shows every second month.
        first = date(2015, first_month, 2)
        year = year_chart(
            version.seasons, card.model_copy(update={"first_date": first, "last_date": date(2016, 8, 31)})
        )
        page.set_content(render_report(served_model(calendar=True), "town", 1))
        page.locator(".year").evaluate("(old, chart) => (old.outerHTML = chart)", str(year.chart))
        for width in (1200, 320):
            page.set_viewport_size({"width": width, "height": 800})
            labels = page.locator(".year text[dx]:visible").evaluate_all(
                "(all) => all.map((one) => [one.getAttribute('x'), one.textContent])"
            )
            dated = [f"{month} {year}" for (x, month), (same, year) in pairwise(labels) if x == same]
            assert dated == ["Nov 2015", "Jan 2016"]


def test_an_event_over_the_new_year_has_both_years():
    event = served_model(calendar=True).version.card.calendar.events[0]
    new_year = event.model_copy(update={"first_date": date(2015, 12, 24), "last_date": date(2016, 1, 3)})
    assert event_dates(new_year) == "24 Dec 2015 to 3 Jan 2016"


def test_an_events_dot_has_the_height_that_the_table_gives(page):
    model = served_model(calendar=True)
    page.set_content(render_report(model, "town", 1))
    ticks = page.locator(".year text[text-anchor=end]").evaluate_all(
        "(all) => all.map((one) => [parseFloat(one.getAttribute('y')), parseFloat(one.textContent)])"
    )
    axis = statistics.linear_regression(*zip(*ticks, strict=True))
    dots = page.locator(".year circle").evaluate_all("(all) => all.map((one) => parseFloat(one.getAttribute('cy')))")
    cells = [row.split("\t") for row in page.locator(".events tbody tr").all_inner_texts()]
    assert len(dots) >= 2
    assert [float(row[1][:-1]) for row in cells] == pytest.approx(
        [axis.slope * y + axis.intercept for y in dots], abs=0.7
    )
    assert [row[2] for row in cells] == [f"{event.factor - 1:+.0%}" for event in model.version.card.calendar.events]


def test_what_matters_has_no_field_that_a_single_tree_never_uses():
    model = ServedModel(unpack((ROOT / "tests/frozen/format-2/chaid.zip").read_bytes()))
    shares = {one.field: one.share for one in model.version.insights.importances["price"]["shap"]}
    assert shares["accommodates"] == shares["property_type"] == 0
    section = text_of(model).partition("For the price")[2]
    for part in (
        section.partition("For the category")[0],
        section.partition("each main field")[2].partition("tree")[0],
    ):
        assert "Bedrooms" in part
        assert not re.search("Guests|Property type", part)


def test_a_price_models_report():
    text = text_of(deep_tree())
    ordinary = deep_tree().version.card.evaluation.without_placeholders.price
    assert f"Without placeholders, they are {ordinary.mae:.2f} SEK" in text
    assert "A short request gives only location, room type, guests, bedrooms and bathrooms." in text
    assert "price model tree, criterion=variance" in text
    assert "category model tree, criterion=gini" in text
    assert re.findall("cheap|middling|dear", text.partition("Error by band")[2])[:3] == ["cheap", "middling", "dear"]
    assert f"{deep_tree().version.card.evaluation.overall.price.coverage:.0%} fall inside the 80% range" in text
    assert "Map of the median price" in text
    assert not re.search("number.of.reviews", text.partition("Data and provenance")[2])


def test_the_maps_name_each_neighbourhood_at_its_middle():
    rows = [row for row in sample_market(600) if row["neighbourhood"] == "Old Town"]
    [place] = [place for place in served_model().version.insights.places if place.name == "Old Town"]
    assert place.latitude == pytest.approx(sum(row["latitude"] for row in rows) / len(rows), abs=0.002)
    assert place.longitude == pytest.approx(sum(row["longitude"] for row in rows) / len(rows), abs=0.002)
    assert (
        "Old Town" in text_of(served_model()).partition("Map of the median price")[2].partition("Map of residuals")[0]
    )


def test_an_amenitys_worth_is_the_difference_between_two_predictions():
    model = served_model()
    example = model.version.card.example
    best = amenity_worths(model)[0]
    assert best.name == "Pool"
    others = [name for name in example["amenities"] if name != "Pool"]
    without = estimate(model, example | {"amenities": others})
    having = estimate(model, example | {"amenities": [*others, "Pool"]})
    assert math.exp(best.effect) == pytest.approx(having / without, abs=1e-4)
    assert f"Pool {having / without - 1:+.1%} {best.share:.0%}" in text_of(model)


@pytest.mark.parametrize("version", ["new", "format-1", "format-2"])
def test_only_the_markets_own_amenities_are_listed(version):
    stored = ROOT / "tests" / "frozen" / version / "auto.zip"
    model = served_model() if version == "new" else ServedModel(unpack(stored.read_bytes()))
    lists = [row["amenities"] for row in sample_market(600)]
    shares = {name: sum(name in own for own in lists) / len(lists) for own in lists for name in own}
    found = {worth.name: worth.share for worth in amenity_worths(model)}
    assert found == pytest.approx(shares, abs=1e-6 if version == "new" else 0.1)


def test_a_forests_amenities_add_up_to_what_it_makes_of_real_lists():
    model = served_model("random-forest")
    effects = {worth.name: worth.effect for worth in amenity_worths(model)}
    lists = [row["amenities"] for row in sample_market(100)]
    sums = [sum(map(effects.get, own)) for own in lists]
    actual = [math.log(estimate(model, model.version.card.example | {"amenities": own})) for own in lists]
    assert statistics.linear_regression(sums, actual).slope == pytest.approx(1, abs=0.15)


def test_a_label_targets_report():
    text = text_of(many_labels())
    assert "It is seldom right where kind is: kind 16 (0%), kind 17 (0%)." in text
    assert "kind 00 40 100% 67%" in text  # Its rows, its recall and its precision.
    assert "The model chooses among the 18 values of kind." in text
    assert "kind is kind 01 (100%)" in text
    assert "price" not in text.replace("Pricetree", "").replace("pricetree", "")


def test_another_target_goes_by_its_name_and_has_plain_numbers(page):
    rows = [{"size": row["accommodates"], "balance": 90_000 * price_of(row) - 9e6} for row in sample_market(200)]
    model = fit(dataset_of(rows, target="balance"), algorithm="ridge")
    page.set_content(render_report(model, "town", 1))
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.evaluate(ILLEGIBLE) == []
    text = text_of(model)
    assert "The balance tree A summary of the balance model" in text
    assert not re.search(r"\bprice\b|\de[+-]\d\d", text.partition("Data and provenance")[0])
    assert re.search(r"-\d,\d{3}", text.partition("The effect of each main field")[2])


def test_large_prices_fit_their_axes_and_a_bands_limit_keeps_its_digits(page):
    rows = [row | {"price": 265_000 * price_of(row)} for row in sample_market(200)]
    model = fit(dataset_of(rows), algorithm="ridge", bands="low:31205000,high", currency="VND")
    page.set_content(render_report(model, "town", 1))
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.locator(".plot").first.evaluate(CUT_OR_OVERPRINTED) == []
    assert "low (up to 31,205,000)" in render.evaluation(model.version.card)
    assert "“cheap” is a price of up to 80 SEK; “middling” is a price of up to 130.5 SEK" in text_of(deep_tree())


def test_a_format_1_version_has_plain_names_and_a_true_baseline():
    model = ServedModel(unpack((ROOT / "tests/frozen/format-1/auto.zip").read_bytes()))
    card = model.version.card
    assert card.model_dump()["schema"]["titles"]["number_of_reviews_ltm"] == "Reviews in the last year"
    overall = card.evaluation.overall
    overall.baselines["commonest"] = Baseline(accuracy=0.45)  # As such a version stores for classes of one size.
    assert "gets 51%." in text_of(model)
    assert re.search(r"always the commonest +5\d\.\d%", render.evaluation(card))
