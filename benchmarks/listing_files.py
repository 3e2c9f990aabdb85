"""The benchmarks' inputs, all made from a detailed Inside Airbnb file."""

import csv
import gzip
import hashlib
import math
import random
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.sample_calendar import FIRST_NIGHT, NIGHTS
from pricetree_models.schema.listing import LISTING

csv.field_size_limit(2**27)

SHORT_FIELDS = ("latitude", "longitude", "room_type", "accommodates", "bedrooms", "bathrooms")
_TEST_TENTHS = 3
_POSITION_NOISE_DEGREES = 0.002
_LOG_PRICE_NOISE = 0.1


class Requests(NamedTuple):
    full: list[dict]
    short: list[dict]


def read_rows(path):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def price_of(row):
    """0 for a row without one."""
    digits = row["price"].strip().lstrip("$").replace(",", "")
    return float(digits or 0)


def select(rows, names):
    return [{name: row[name] for name in names if name in row} for row in rows]


def split_by_host(rows):
    """About 70/30, by a hash of the host (or of the row number). Only rows without a positive price are left out."""
    train = []
    test = []
    for number, row in enumerate(rows):
        if price_of(row) <= 0:
            continue
        host = row.get("host_id", str(number))
        digest = hashlib.sha256(host.encode()).digest()
        tenth = int.from_bytes(digest[:4]) % 10
        if tenth < _TEST_TENTHS:
            test.append(row)
        else:
            train.append(row)
    return train, test


def city_files(folder, names):
    """By city: those that are named, or else every CSV file in the folder."""
    files = {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.csv*"))}
    return {name: files[name] for name in names or files}


def read_records(file):
    """The file's listings, as `pricetree predict` reads them."""
    with open_reader(str(file), LISTING, ReadOptions(), with_target=False) as reader:
        return [record for parsed in reader.parsed_blocks() for record in parsed.records]


def requests_from(file):
    """The file's listings as requests. Without their ids, they are new to the model."""
    records = read_records(file)
    full = [{name: value for name, value in record.items() if name not in ("id", "host_id")} for record in records]
    return Requests(full, select(full, SHORT_FIELDS))


def write_larger_file(source, path, row_count, columns=None, market_count=1):
    """Repeats the source's rows as other hosts' listings, with noise on their positions and prices."""
    rows = [row for row in read_rows(source) if price_of(row)]
    if columns is None:
        columns = [*filter(LISTING.find, rows[0]), "market"]
    noise = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for number, row in enumerate(islice(cycle(rows), row_count)):
            changes = {
                "id": number,
                "host_id": f"{row['host_id']}-{number // len(rows)}",
                "market": f"m{number % market_count}",
                "latitude": round(float(row["latitude"]) + noise.gauss(0, _POSITION_NOISE_DEGREES), 6),
                "longitude": round(float(row["longitude"]) + noise.gauss(0, _POSITION_NOISE_DEGREES), 6),
                "price": round(price_of(row) * noise.lognormvariate(0, _LOG_PRICE_NOISE)),
            }
            writer.writerow(row | changes)
    return path


def write_nights(listings_file, path):
    """A made-up year for each listing, in Inside Airbnb's seven columns, gzipped."""
    noise = random.Random(0)
    days = [FIRST_NIGHT + timedelta(night) for night in range(NIGHTS)]
    year = [(day.isoformat(), 1 + 0.2 * math.sin(night / 58) + 0.01 * day.weekday()) for night, day in enumerate(days)]
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write("listing_id,date,available,price,adjusted_price,minimum_nights,maximum_nights\n")
        for listing in read_rows(listings_file):
            for day, factor in year:
                chance = noise.random()
                price = f"${round(price_of(listing) * (factor + chance / 10)):,}.00"
                cell = f'"{price}"' if "," in price else price
                file.write(f"{listing['id']},{day},{'t' if chance < 0.7 else 'f'},{cell},{cell},2,1125\n")
    return path
