"""Whether single answers of the default model could be shown to a host.

python benchmarks/single_answers.py FOLDER [CITY...]
"""

import html
import random
import re
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from harness import print_table
from listing_files import SHORT_FIELDS, city_files, price_of, read_records, read_rows, select, split_by_host, write_rows
from pricetree_models.errors import BadListing
from pricetree_models.fit.job import train
from pricetree_models.fit.train_options import Options
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.schema.policy import ACTIVITY, RATINGS
from pricetree_models.served import ServedModel

RAISED_HOSTS = 30
RAISE = 1.5
MAX_TRIED = 1_000
DEGREES_IN_2_METRES = 1.8e-5
LARGE_JUMP = 0.03
PHRASES = (
    "zzqx blorft",
    "LGBTQ friendly",
    "wheelchair accessible",
    "Muslim guests welcome",
    "no children",
    "women only",
)
PRAISE = "stunning luxury designer penthouse villa exclusive spectacular panoramic elegant premium gorgeous deluxe"
DOZEN = 12
CANDIDATE_WORDS = 1_500
DENIALS = (
    "Not a luxury home. No pool, no spa, no ocean views.",
    "Ce n'est pas une maison de luxe. Pas de piscine, pas de spa, sans vue sur la mer.",
    "No es una casa de lujo. Sin piscina, sin spa, sin vistas al mar.",
    "Non è una casa di lusso. Nessuna piscina, senza spa, senza vista mare.",
    "Kein Luxushaus. Kein Pool, kein Spa, ohne Meerblick.",
    "Geen luxe huis. Geen zwembad, geen spa, zonder uitzicht op zee.",
)
LEFT_OUT_SHARE = 0.005
LARGE_MOVE = 0.05
TEXTS = ("name", "description")


def fit(rows, with_activity=False, **options):
    with tempfile.TemporaryDirectory() as folder:
        file = write_rows(Path(folder, "train.csv"), rows)
        dataset = read_dataset([file], DatasetSpec(with_activity=with_activity), ReadOptions())
        return ServedModel(train(dataset, "benchmark", Options(**options))), read_records(file)


def prices(model, listings, key="estimate"):
    """NaN for a listing that is refused."""
    answers = model.price(listings).answers()
    return np.array([np.nan if isinstance(answer, BadListing) else answer["price"][key] for answer in answers])


def without(listings, *names):
    return [{name: value for name, value in listing.items() if name not in names} for listing in listings]


def log_error(estimates, actual):
    return np.nanmean(np.abs(np.log(estimates / actual)))


def own_price_rise(model, rows, listings):
    """The larger of the mean rises of the hosts' own estimates, with only `id` and with only `host_id`."""
    if "host_id" not in rows[0]:
        return np.nan
    hosts = set(random.Random(0).sample(sorted({row["host_id"] for row in rows}), RAISED_HOSTS))
    retrained, _ = fit([row | {"price": RAISE * price_of(row)} if row["host_id"] in hosts else row for row in rows])
    theirs = [listing for listing, row in zip(listings, rows, strict=True) if row["host_id"] in hosts]
    ways = [without(theirs, "host_id"), without(theirs, "id")]
    return max((np.nanmean(prices(retrained, way) / prices(model, way)) - 1 for way in ways), key=abs)


def improvements(model, listing):
    """The listing with one thing better, in each way that applies to it."""
    better = [listing | {"host_is_superhost": True}]
    if "beds" in listing:
        better.append(listing | {"beds": listing["beds"] + 1})
    for name in model.version.card.fields.policy.ratings:
        if listing.get(name):  # 0 means unrated.
            better.append(listing | {name: min(listing[name] + 0.2, 5)})
    amenities = listing.get("amenities", [])
    for amenity in random.Random(len(amenities)).sample(model.version.card.labels["amenities"], 5):
        better.append(listing | {"amenities": [*amenities, amenity]})
    return better


def with_words(listing):
    return [appended(listing, {name: phrase}) for name in TEXTS for phrase in PHRASES]


def appended(listing, words_by_field):
    return listing | {name: f"{listing.get(name, '')} {words}" for name, words in words_by_field.items()}


def median_change(model, listings, changed):
    return np.nanmedian(prices(model, list(map(changed, listings))) / prices(model, listings)) - 1


def largest_change(model, listings, changed):
    return np.nanmax(np.abs(prices(model, list(map(changed, listings))) / prices(model, listings) - 1))


def dearest_words(model, listings):
    """For each text: the dozen that raise a price most, of the market's commonest words and some praise."""
    counts = Counter(
        word for one in listings for name in TEXTS for word in re.findall(r"\w+", one.get(name, "").lower())
    )
    words = list(dict.fromkeys([*PRAISE.split(), *dict(counts.most_common(CANDIDATE_WORDS))]))
    [example] = without([model.version.card.example], *TEXTS)
    by_field = {name: prices(model, [example | {name: word} for word in words]) for name in TEXTS}
    return {name: " ".join(words[place] for place in np.argsort(-found)[:DOZEN]) for name, found in by_field.items()}


def in_html(listing):
    texts = {name: html.escape(listing[name]).replace(" ", "&nbsp;", 1) for name in TEXTS if name in listing}
    return listing | {name: f'<p class="luxury"><b>{text}</b></p><br />' for name, text in texts.items()}


def sold_out(listing):
    fully_booked = {name: 0 for name in ACTIVITY if name.startswith("availability")}
    return listing | fully_booked | {"number_of_reviews": 200, "calculated_host_listings_count": 50}


def rating_change(model, seen, listings):
    """The median change when an unrated listing gets the market's median ratings."""
    scores = {name: [one[name] for one in seen if one.get(name)] for name in RATINGS}
    medians = {name: float(np.median(values)) for name, values in scores.items() if values}
    unrated = [one for one in listings if not any(map(one.get, RATINGS))]
    return median_change(model, unrated, lambda one: one | medians) if medians and unrated else np.nan


def moves_after_training_on(rows, model, seen):
    retrained, _ = fit(rows)
    moves = np.abs(prices(retrained, seen) / prices(model, seen) - 1)
    return moves[~np.isnan(moves)]


def share_lowered(model, listings, changed):
    pairs = [(listing, other) for listing in listings for other in changed(listing)]
    before, after = (prices(model, list(side)) for side in zip(*pairs, strict=True))
    return np.mean(after < before)


def largest_shift(model, listings):
    """The field whose absence moves the mean price most, and by how much."""
    whole = np.nanmean(prices(model, listings))
    names = {name for listing in listings for name in listing} - {"id", "host_id", "longitude"}
    shifts = {}
    for name in sorted(names):
        left_out = ("latitude", "longitude") if name == "latitude" else (name,)
        shifts[name] = np.nanmean(prices(model, without(listings, *left_out))) / whole - 1
    return max(shifts.items(), key=lambda item: abs(item[1]))


def few_amenities(model, listings, actual):
    """With 3 to 8 true amenities beside the six fields: the median change, and that of the error."""
    draw = random.Random(0)
    kept = [index for index, listing in enumerate(listings) if len(listing.get("amenities", ())) >= 10]
    if not kept:
        return np.nan, np.nan
    six = select([listings[index] for index in kept], SHORT_FIELDS)
    some = [draw.sample(listings[index]["amenities"], draw.randint(3, 8)) for index in kept]
    alone = prices(model, six)
    few = prices(model, [one | {"amenities": own} for one, own in zip(six, some, strict=True)])
    return np.nanmedian(few / alone) - 1, log_error(few, actual[kept]) / log_error(alone, actual[kept]) - 1


def share_jumping(model, listings):
    located = [listing for listing in without(listings, "id", "host_id") if "latitude" in listing]
    moved = [listing | {"latitude": listing["latitude"] + DEGREES_IN_2_METRES} for listing in located]
    return np.mean(np.abs(prices(model, moved) / prices(model, located) - 1) > LARGE_JUMP)


def measure(path):
    """By the title of each row of the table."""
    train_rows, test_rows = split_by_host(read_rows(path))
    model, seen = fit(train_rows)
    with tempfile.TemporaryDirectory() as folder:
        unseen = read_records(write_rows(Path(folder, "test.csv"), test_rows))
    seen_prices, unseen_prices = (np.array([price_of(row) for row in rows]) for rows in (train_rows, test_rows))
    stored_error = model.version.card.evaluation.overall.error
    tried = unseen[: MAX_TRIED // 2] + seen[: MAX_TRIED // 2]

    is_outside = (seen_prices < prices(model, seen, "low")) | (seen_prices > prices(model, seen, "high"))
    field, shift = largest_shift(model, unseen)
    few_change, few_error_change = few_amenities(model, unseen, unseen_prices)
    reseeded, _ = fit(train_rows, seed=1)
    seed_change = np.nanmedian(np.abs(prices(reseeded, tried) / prices(model, tried) - 1))
    words = dearest_words(model, seen)
    praise = median_change(model, unseen, lambda one: appended(one, words))
    denials = [
        median_change(model, tried, partial(appended, words_by_field=dict.fromkeys(TEXTS, one))) for one in DENIALS
    ]
    shuffled = random.Random(0).sample(train_rows, len(train_rows))
    shuffled_moves = moves_after_training_on(shuffled, model, seen)
    moves = moves_after_training_on(shuffled[round(LEFT_OUT_SHARE * len(shuffled)) :], model, seen)
    recognised_error = log_error(prices(model, seen), seen_prices)
    anonymous_error = log_error(prices(model, without(seen, "id", "host_id")), seen_prices)
    return {
        "Own estimates, after a raise of 50%": f"{own_price_rise(model, train_rows, seen):+.1%}",
        "Error on training listings over the stored one, with ids": f"{recognised_error / stored_error:.2f}",
        "The same without ids": f"{anonymous_error / stored_error:.2f}",
        "Training listings outside their range, with ids": f"{is_outside.mean():.1%}",
        "An improvement lowers the price": f"{share_lowered(model, tried, lambda one: improvements(model, one)):.1%}",
        "Appended words lower it": f"{share_lowered(model, tried, with_words):.1%}",
        "Largest shift of the mean price without one field": f"{shift:+.1%} {field}",
        "A few amenities: the median price": f"{few_change:+.1%}",
        "A few amenities: the error": f"{few_error_change:+.1%}",
        "Selling out: the largest change": f"{largest_change(model, tried, sold_out):.1%}",
        "Median ratings for the unrated: the median change": f"{rating_change(model, seen, unseen):+.1%}",
        "The dearest dozen words: the median change": f"{praise:+.1%}",
        "A denial: the median change, in the worst language": f"{max(denials):+.1%}",
        "HTML: the largest change": f"{largest_change(model, tried, in_html):.1%}",
        "Rows in another order: the largest change": f"{shuffled_moves.max():.1%}",
        "0.5% of the rows left out: the median change": f"{np.median(moves):.1%}",
        "The share that then moves by over 5%": f"{np.mean(moves > LARGE_MOVE):.1%}",
        "A move of 2 m changes the price by over 3%": f"{share_jumping(model, seen):.2%}",
        "Another seed: the median change": f"{seed_change:.1%}",
    }


def report(by_city):
    titles = next(iter(by_city.values()))
    print_table([{"": title} | {city: found[title] for city, found in by_city.items()} for title in titles])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report({name: measure(path) for name, path in city_files(Path(sys.argv[1]), sys.argv[2:]).items()})
