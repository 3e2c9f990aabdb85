"""Files as people save them give the same rows as a clean one, or a message that names the cause."""

import csv
import gzip
import io
import json
import threading
import time
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from pricetree_models.errors import BadFile, BadOption
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.read.sources import unpack
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.listing import LISTING
from support import dataset_of, price_of, read

ROWS = [row | {"price": price_of(row) * 9.5, "name": f"{row['name']}\ncafé"} for row in sample_market(40)]
HEADER = list(ROWS[0])


def text(rows=ROWS, header=None, **dialect):
    file = io.StringIO()
    writer = csv.writer(file, **dialect)
    writer.writerow(header or rows[0])
    writer.writerows(
        [json.dumps(value) if isinstance(value, list) else value for value in row.values()] for row in rows
    )
    return file.getvalue()


def changed(rows=ROWS, **columns):
    return [
        row | {name: None if row[name] is None else change(row[name]) for name, change in columns.items()}
        for row in rows
    ]


def renamed(**names):
    return text(header=[names.get(name, name) for name in HEADER])


def european(number, digits=""):
    return f"{number:,{digits}}".translate(str.maketrans(".,", ",."))


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for lines in sheets:
            sheet = book.add_worksheet()
            for number, line in enumerate(lines):
                sheet.write_row(number, 1, [json.dumps(cell) if isinstance(cell, list) else cell for cell in line])
    return file.getvalue()


def parquet(**types):
    file = io.BytesIO()
    pl.DataFrame(ROWS).cast(types).write_parquet(file)
    return file.getvalue()


SHEET = [["Export of 3 May"], [], HEADER, *(list(row.values()) for row in ROWS)]
COMMAS = dict.fromkeys(["latitude", "longitude", "bathrooms", "review_scores_rating"], european)
SAME = {
    "tabs": text(delimiter="\t"),
    "semicolons": text(changed(**COMMAS, price=lambda price: european(price, ".2f") + " €"), delimiter=";"),
    "negatives in brackets": text(changed(longitude=lambda east: f"({-east})")),
    "minus at the end": text(changed(longitude=lambda east: f"{-east}-")),
    "full stops after labels": text(changed(property_type="{}.".format)),
    "dollars": text(changed(price="${:,.2f}".format)),
    "spaces in numbers": text(changed(price=lambda price: f"{price:,}".replace(",", " "))),
    "old Mac line ends": text(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + text(),
    "title and empty rows": "Listings, all of them\n\n,,\n" + text().replace("\r\n", "\r\n\r\n,,,\r\n"),
    "trailing empty columns": text().replace("\r\n", ",,\r\n"),
    "index column": text([{"": number} | row for number, row in enumerate(ROWS)]),
    "header in capitals": text(header=[f" {name.replace('_', ' ').upper()} " for name in HEADER]),
    "labels in capitals": text(changed(room_type=str.upper, neighbourhood=lambda name: f" {name.lower()} ")),
    "obvious names": renamed(latitude="lat", longitude="lng", neighbourhood="neighborhood", accommodates="guests"),
    "flags as words": text(changed(host_is_superhost={"t": "Yes", "f": "NO"}.get)),
    "missing as words": text([row | {"review_scores_rating": row["review_scores_rating"] or "N/A"} for row in ROWS]),
    "ratings out of 100": text(changed(review_scores_rating=lambda rating: f"{rating * 20:.1f}%")),
    "old amenities": text(
        changed(amenities=lambda tags: "{" + json.dumps(tags)[1:-1].replace("Wifi", "Wireless Internet") + "}")
    ),
    "renamed property types": text(
        changed(
            property_type={
                "Apartment": "Entire rental unit",
                "House": "Private room in residential home",
                "Loft": "Entire loft",
            }.get
        )
    ),
    "cleansed neighbourhood": text(
        [row | {"neighbourhood": "Somewhere", "neighbourhood_cleansed": row["neighbourhood"]} for row in ROWS]
    ),
    "header repeated": text(ROWS[:9]) + text(ROWS[9:]),
    "gzip": gzip.compress(text().encode()),
    "zip from a Mac": zipped({"__MACOSX/._a.csv": "junk", "a.csv": text()}),
    "JSON Lines": "\n".join(map(json.dumps, ROWS)),
    "Parquet": parquet(),
    "Parquet with float32": parquet(review_scores_rating=pl.Float32),
    "workbook": workbook([["Notes"]], SHEET),
}
REFUSED = {
    "--encoding": text().encode("cp1252"),
    "--encoding utf-16": text().encode("utf-16"),
    "empty": "\n",
    "no price column. None looks like price.* Its columns are id, host_id": renamed(price="asked"),
    "'bedroms' looks like bedrooms": renamed(bedrooms="bedroms"),
    "both give bedrooms": renamed(bathrooms="Bedrooms"),
    "'price' does not show its decimal mark, so '1.250' is ambiguous": text(
        changed(price=lambda price: "1.250" if price > 999 else 900)
    ),
    "mixes currencies": text(changed(price=lambda price: f"${price}" if price > 999 else f"{price} €")),
    "values of bedrooms are unreadable, as in .* row 2: .*--ignore bedrooms": text(changed(bedrooms=lambda _: "some")),
    "no row has a price": text(changed(price=lambda _: "")),
    "quotes do not pair up": text() + '1,2,3,"never closed',
    "rows are broken": "latitude,longitude,price,bedrooms\n" + "40.1,-30.1,90,1\n40.1,-30.1,1,250,2\n40.1,-30.1,90,1\n",
    "cannot be unpacked": gzip.compress(text().encode())[:-200],
    "holds 2 tables": zipped({"a.csv": text(), "b.csv": text()}),
    "all look like the table": workbook(SHEET, SHEET),
    "Parquet file is damaged": parquet()[:-50],
    "line is over the limit": "x" * 2**23,
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="listings"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_clean(dataset):
    clean = dataset_of(ROWS)
    np.testing.assert_allclose(dataset.batch.values, clean.batch.values, rtol=1e-15)
    assert dataset.batch.tokens.tolist() == clean.batch.tokens.tolist()
    assert dataset.target.tolist() == [row["price"] for row in ROWS]
    assert dataset.report.rows_read == len(ROWS)


@pytest.mark.parametrize("form", SAME)
def test_an_ordinary_form_reads_like_a_clean_file(form, saved):
    assert_clean(read(saved(SAME[form])))


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(message, saved):
    with pytest.raises(BadFile, match=f"^listings: .*{message}"):
        read(saved(REFUSED[message]))


def test_options_settle_what_the_file_cannot(saved):
    assert_clean(read(saved(text().encode("cp1252")), encoding="cp1252"))
    assert_clean(
        read(saved(renamed(price="rate", bedrooms="bedroms")), columns={"rate": "price", "bedroms": "bedrooms"})
    )
    assert "bedroms" in read(saved(renamed(bedrooms="bedroms")), ignore=("bedroms",)).report.columns_passed_over
    assert set(read(saved(text(changed(price=lambda _: "1.250"))), decimal=",").target) == {1250}
    with pytest.raises(BadOption, match="Did you mean 'bedrooms'"):
        read(saved(text()), ignore=("bedroom",))


def test_a_column_shares_one_decimal_mark(saved):
    assert set(read(saved(text(changed(price=lambda price: "1,250" if price > 999 else "95")))).target) == {95, 1250}
    rows = changed(bathrooms=european)
    rows[0]["bathrooms"] = "1.5"
    dataset = read(saved(text(rows, delimiter=";")))
    assert np.isnan(dataset.values("bathrooms")[0])
    assert dataset.report.values_left_out[0].examples == ["listings row 2: '1.5' in a column whose decimal mark is ','"]


def test_one_high_rating_is_a_mistake_and_not_a_scale(saved):
    dataset = read(saved(text([ROWS[0] | {"review_scores_rating": 95}, *ROWS[1:]])))
    assert np.isnan(dataset.values("review_scores_rating")[0])
    assert np.nanmax(dataset.values("review_scores_rating")) > 4.9


def test_every_row_and_value_is_accounted_for(saved):
    faults = [
        {"price": ""},
        {"price": 0},
        {"price": "ask"},
        {"bedrooms": -1},
        {"longitude": None},
        {"latitude": 0, "longitude": 0},
    ]
    rows = [row | fault for row, fault in zip(ROWS, faults, strict=False)] + ROWS[len(faults) :]
    report = read(saved(text([row | {"colour": "red", "beds": ""} for row in rows]))).report
    assert (report.rows_read, report.rows_used) == (40, 37)
    assert [tally.count for tally in report.rows_left_out + report.values_left_out] == [1] * 6
    assert (report.empty_fields, report.columns_passed_over) == (["beds"], ["colour"])


def test_each_file_is_normalised_before_they_are_joined(saved):
    old = text(changed(ROWS[20:], review_scores_rating=lambda rating: round(rating * 20, 1)), delimiter=";")
    assert_clean(read(saved(text(ROWS[:20]), "new"), saved(old, "old")))


def test_distant_markets_are_joined_only_with_a_currency(saved):
    files = [str(saved(text(), "here")), str(saved(text(changed(latitude=lambda north: north + 9)), "there"))]
    with pytest.raises(BadFile, match=r"km apart.*--currency"):
        read(*files)
    assert len(read_dataset(files, DatasetSpec(currency="EUR"), ReadOptions())) == 80


def test_features_restrict_or_add(saved):
    file = saved(text([row | {"floor": number % 7, "weekly_price": 1} for number, row in enumerate(ROWS)]))
    assert np.isnan(read(file, features=["bedrooms", "location"]).values("bathrooms")).all()
    added = read(file, features=["floor"])
    assert not np.isnan([added.values("floor"), added.values("bathrooms")]).any()
    with pytest.raises(BadOption, match="never a feature"):
        read(file, features=["weekly_price"])


def test_a_file_that_unpacks_enormously_is_refused(saved, monkeypatch):
    monkeypatch.setattr(unpack, "ALWAYS_ALLOWED_BYTES", 2**20)
    for packed in (gzip.compress(bytes(2**25)), zipped({"a.csv": bytes(2**25)})):
        with pytest.raises(BadFile, match="unpacked size is over the limit"):
            read(saved(packed))


def test_a_url_is_downloaded_within_limits_and_its_secrets_are_not_kept(tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            if "slow" in self.path:
                time.sleep(1)
            super().copyfile(source, target)

    write_sample(tmp_path / "a.csv", ROWS)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        dataset = read(f"{url}/a.csv?token=hunter2")
        assert_clean(dataset)
        assert "hunter2" not in dataset.report.model_dump_json()
        with pytest.raises(BadFile, match="404"):
            read(f"{url}/b.csv")
        with pytest.raises(BadFile, match="took over"):
            read(f"{url}/a.csv?slow", max_download_seconds=0.1)
        server.shutdown()


def test_a_field_is_implied_only_if_it_is_wanted(saved):
    file = saved(text([row | {"bathrooms": "", "bathrooms_text": "2 baths"} for row in ROWS]))
    dataset = read(file, ignore=("bathrooms", "lat"))
    assert np.isnan(dataset.values("bathrooms")).all()
    assert np.isnan(dataset.positions()).all()
    assert set(read(file, features=["bathrooms"]).values("bathrooms")) == {2}


def test_each_json_line_may_spell_its_own_keys(saved):
    lines = [{"price": 9, "accommodates": 2, "bedrooms": 1}, {"price": 9, "guests": 8}]
    assert read(saved("\n".join(map(json.dumps, lines)))).values("accommodates").tolist() == [2, 8]
    with pytest.raises(BadFile, match="looks like bedrooms"):
        read(saved("\n".join(map(json.dumps, [*lines, {"price": 9, "bedroms": 3}]))))


def test_stray_quotes_and_lost_cells_shift_nothing(saved):
    with pytest.raises(BadFile, match="starts in line 2 holds whole rows"):
        read(saved('id\tname\tprice\n1\t"Big flat\t10\n2\tLoft\t20\n3\tTV 55"\t30\n'))
    head = "price,bedrooms,minimum_nights\n"
    whole = "90,2,30\n"
    assert read(saved(head + whole * 30 + "90,30\n")).report.rows_left_out[0].count == 1
    assert len(read(saved(head + (whole + "90,2\n") * 5))) == 10


@pytest.mark.parametrize("row", ["4.5,6\n" * 5, "48,\n"])
def test_a_doubtful_rating_is_not_converted(row, saved):
    lines = "".join(f"90,1,{line}\n" for line in row.splitlines())
    with pytest.raises(BadFile, match="from 0 to 5"):
        read(saved("price,beds,review_scores_rating,review_scores_value\n" + lines))


def test_one_broken_row_in_ten_is_too_many(saved):
    with pytest.raises(BadFile, match="2 of 20 rows are broken"):
        read(saved("price,bedrooms\n" + "90,2\n" * 18 + "1,250,2\n" * 2))


def test_old_ratings_are_converted_each_from_its_own_scale(saved):
    dataset = read(saved("price,review_scores_rating,review_scores_value\n90,100,10\n90,90,9\n90,60,4\n"))
    assert dataset.values("review_scores_rating").tolist() == [5, 4.5, 3]
    assert dataset.values("review_scores_value").tolist() == [5, 4.5, 2]
    assert dataset.report.notes == [
        "listings: Read as out of 100 and converted to 0 to 5: review_scores_rating.",
        "listings: Read as out of 10 and converted to 0 to 5: review_scores_value.",
    ]


def test_no_guests_means_unknown_only_in_inside_airbnb_files(saved):
    rows = "90,0,Harbour\n" * 2 + "90,2,Harbour\n"
    dataset = read(saved("price,accommodates,neighbourhood_cleansed\n" + rows))
    np.testing.assert_equal(dataset.values("accommodates"), [np.nan, np.nan, 2])
    with pytest.raises(BadFile, match="values of accommodates are unreadable"):
        read(saved("price,accommodates,neighbourhood\n" + rows))


def test_files_are_joined_only_in_one_currency(saved):
    euros = saved("price,beds\n90 €,1\n", "euros")
    assert len(read(euros, saved("price,beds\nEUR 80,2\n", "code"))) == 2
    with pytest.raises(BadFile, match=r"different currencies \(£, €\)"):
        read(euros, saved("price,beds\n£80,2\n", "pounds"))
    with pytest.raises(BadFile, match="in EUR, not GBP"):
        read(euros, currency="GBP")


def test_a_lone_position_far_from_the_market_is_forgotten(saved):
    swapped = ROWS[0] | {"latitude": -30.0, "longitude": 40.0}
    dataset = read(saved(text([swapped, *ROWS[1:]])))
    assert np.isnan(dataset.positions()[0]).all()
    assert not np.isnan(dataset.positions()[1:]).any()
    assert dataset.report.values_left_out[0].examples == ["-30, 40"]


def test_a_mapped_column_replaces_the_one_of_that_name(saved):
    dataset = read(saved("price,rate,beds\n700,100,1\n1400,,2\n"), columns={"rate": "price"})
    assert dataset.target.tolist() == [100]
    assert dataset.report.columns_passed_over == ["price"]


def test_ignoring_a_field_passes_over_all_its_columns(saved):
    file = saved("price,beds,neighbourhood,neighbourhood_cleansed\n90,1,Docks,Harbour\n")
    report = read(file, ignore=("neighbourhood",)).report
    assert report.columns_passed_over == ["neighbourhood", "neighbourhood_cleansed"]


def test_a_related_column_is_no_typo(saved):
    report = read(saved("price,beds,availability_7,number_of_reviews_ly\n90,1,3,4\n")).report
    assert report.columns_passed_over == ["availability_7", "number_of_reviews_ly"]


def test_typed_rows_need_no_column_of_numbers(saved):
    listing = {"id": 1, "room_type": "Private room"}
    with open_reader(str(saved(json.dumps(listing))), LISTING, ReadOptions(), with_target=False) as reader:
        assert [parsed.records for parsed in reader.parsed_blocks()] == [[listing]]
