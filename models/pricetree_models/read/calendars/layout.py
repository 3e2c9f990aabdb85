"""What a file's rows are, from its names and its first rows: stays, nights or listings, and of which homes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.calendars.columns import (
    ID,
    PRICE,
    SCRAPED,
    CalendarColumns,
    Roles,
    columns_of,
    date_columns,
    find_roles,
    id_column,
    unsure_columns,
)
from pricetree_models.read.calendars.statuses import STATUS_ROLES
from pricetree_models.read.calendars.stays import count_nights, named_basis
from pricetree_models.read.names.meanings import Meaning, english_words, guess_columns
from pricetree_models.read.table_file import SURVEY_ROWS, TableFile
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.dates import NO_DAY, read_days
from pricetree_models.read.values.numbers import DECIMAL_MARKS, read_number
from pricetree_models.schema.spelling import name_key

_GLANCE_ROWS = 500  # Every file is looked at, so this must take no time.
_JUDGED_DATES = 30
_MIN_SHARE = 0.8  # Of the rows, for what a column holds.
_MAX_USUAL_NIGHTS = 62  # Two dates further apart are a season or a contract.
_MAX_UNNAMED_NIGHTS = 14  # For the median, where no name says that two dates are a stay.
_MIN_CALENDAR_ROWS = 28  # For each listing. A panel of monthly snapshots also repeats its ids, but less often.
_MAX_DOUBLE_BOOKED = 0.25  # Of a home's nights. Cancelled stays overlap others.
_MIN_DISTINCT_SHARE = 0.95
_MIN_CORRELATION = 0.3  # Of a total with its stay's length.

GUEST_WORDS = {"guest", "client", "customer", "adult"}
_TRAIT_WORDS = {"bedroom", "bathroom", "latitude", "amenity"}
_LABELS = {"label": Meaning("name, title, url, link", "listing"), "place": Meaning("latitude, longitude", "location")}


class Layout:
    def __init__(self, file: TableFile, ignored: Sequence[str] = ()) -> None:
        """`ignored` are columns that a version passes over."""
        self.file = file
        self._header = [column for column in file.table.header if column and column not in ignored]

    @cached_property
    def _roles(self) -> Roles:
        """By name, but a whole date wins over its parts, and dates confirm a name that leaves doubt."""
        roles = find_roles(self._header, self.file.options)
        if roles[SCRAPED]:
            return roles
        for role, partners in (("arrival", "nights"), ("departure", "arrival")):
            if roles[partners] and not roles[role]:
                roles[role] = list(filter(self._hold_dates, unsure_columns(self._header, role)))[:1]
        if roles["year"] and any(map(self._hold_dates, roles["arrival"][:1] or roles["day"])):
            roles["year"] = []
        if roles["date"] and roles[PRICE] and not roles[ID] and not roles["arrival"]:
            ids = unsure_columns(self._header, ID)
            roles[ID] = [column for column in ids if self._is_id_of_panel(column, date_columns(roles))][:1]
        return roles

    def _is_id_of_panel(self, column: str, date: tuple[str, ...]) -> bool:
        """Such as `unified_id`: it comes back, but hardly ever on one date."""
        words = english_words(column)
        if ID not in words or not words.isdisjoint({"host", "user", *GUEST_WORDS}) or not self._repeats(column):
            return False
        return self._count(column, *date) >= _MIN_DISTINCT_SHARE * len(self.sample[column])

    def with_named_id(self) -> TableFile:
        """The file, with its listings' id mapped as `--column` would, where only the values show it."""
        found = [column for column in self._roles[ID] if column in unsure_columns(self._header, ID)]
        names = dict.fromkeys(found, ID) | self.file.options.columns
        return replace(self.file, options=replace(self.file.options, columns=names))

    def columns(self, with_listings: bool) -> CalendarColumns:
        """Beside a file of listings, the home must be their id. Raises BadFile."""
        roles = self._roles
        if self._has_lengths and not roles[PRICE]:
            self._ask_for_names({})
        if not self.of_stays:
            self.refuse_unnamed_stays()
        home = self._home_of_stays() if self.of_stays and not with_listings else self._id_column()
        if self.of_stays and with_listings and not home:
            self._ask_for_names({})
            raise BadFile("The stays name no listing. Name its column with ", Option("column", {"THEIRS": ID}), ".")
        return columns_of(self.file, roles, home, self.of_stays)

    @property
    def of_stays(self) -> bool:
        """Whether each row is a stay, or has a price for some number of nights."""
        return self._has_lengths and bool(self._roles[PRICE] or date_columns(self._roles))

    @property
    def has_dated_prices(self) -> bool:
        return bool(self._roles[ID] and self._roles[PRICE] and date_columns(self._roles))

    @property
    def price_column(self) -> str:
        return next(iter(self._roles[PRICE]), "")

    @property
    def length_columns(self) -> list[str]:
        return [*self._roles["departure"], *self._roles["nights"], *self._roles["week_nights"]]

    @property
    def room_columns(self) -> list[str]:
        return self._roles["room"]

    @property
    def date_of_nights(self) -> str | None:
        """The date's column, if the file is a calendar: it has a listing's nights in a row, or nothing but those."""
        roles = self._roles
        if not (roles[ID] and roles["date"]) or roles[SCRAPED] or roles["arrival"]:
            return None
        date = date_columns(roles)
        sample = self.file.survey([roles[ID][0], *date])
        nights = set(zip(map(str, sample[roles[ID][0]]), _days(sample, date).tolist(), strict=True))
        listings = len({listing for listing, _ in nights})
        in_a_row = sum((listing, day + 1) in nights for listing, day in nights)
        says_status = any(roles[role] for role in STATUS_ROLES)
        repeats = len(nights) >= listings * (2 if says_status else _MIN_CALENDAR_ROWS)
        is_bare = set(self._header) <= {*roles[ID], *date, *roles[PRICE]} and len(nights) > listings
        return date[0] if nights and (repeats or is_bare or in_a_row > len(nights) / 2) else None

    @cached_property
    def sample(self) -> dict[str, Sequence[Any]]:
        return self._survey(SURVEY_ROWS)

    @cached_property
    def _glance(self) -> dict[str, Sequence[Any]]:
        return self._survey(_GLANCE_ROWS)

    def _survey(self, rows: int) -> dict[str, Sequence[Any]]:
        """Parquet may have a column of a type that cannot be read. That is no fault until something needs it."""
        with suppress(BadFile):
            return self.file.survey(self._header, rows)
        sample: dict[str, Sequence[Any]] = {}
        for column in self._header:
            with suppress(BadFile):
                sample |= self.file.survey([column], rows)
        gaps = [None] * max(map(len, sample.values()), default=0)
        return {column: sample.get(column, gaps) for column in self._header}

    @cached_property
    def _has_lengths(self) -> bool:
        """A listing's `checkin` may be an hour, and its `start` and `end` a season."""
        roles = self._roles
        date = date_columns(roles)
        if roles["nights"] or roles["week_nights"]:
            has_arrivals = roles["arrival"] or (roles["year"] and roles["day"])
            if not has_arrivals and named_basis(self.price_column) == "night":  # Such as a month's mean stay.
                return False
            lengths = self._lengths(self._glance)
            lengths = lengths[~np.isnan(lengths)]
            return bool(len(lengths) and (date or lengths.max() > 1))
        if not (date and roles["departure"]):
            return False
        lengths = self._lengths(self._glance)
        return not np.isnan(lengths).all() and 0 < np.nanmedian(lengths) <= _MAX_USUAL_NIGHTS

    def _lengths(self, sample: dict[str, Sequence[Any]]) -> Array:
        """(rows,), NaN where there is none."""
        roles = self._roles
        if counts := roles["nights"][:1] or roles["week_nights"]:
            return np.asarray(np.sum([list(map(count_nights, sample[column])) for column in counts], axis=0))
        return np.asarray(_days(sample, roles["departure"][:1]) - _days(sample, date_columns(roles)))

    def _id_column(self) -> tuple[str, ...]:
        """A bare `id` that comes back is no row's own, and wins over a listing's name."""
        best = id_column(self._roles)
        bare = [column for column in self._roles[ID] if english_words(column) == {ID}]
        if best and bare and ID not in english_words(best[0]) and self._repeats(bare[0]):
            return (bare[0],)
        return best

    def _home_of_stays(self) -> tuple[str, ...] | None:
        """A bare `id` or `name` may be the booking's or the guest's. A home's comes back."""
        roles = self._roles
        given = {name_key(theirs) for theirs, ours in self.file.options.columns.items() if name_key(ours) == ID}
        if mapped := tuple(column for column in roles[ID] if name_key(column) in given):
            return mapped
        others = {
            kind: [guess.column for guess in guesses if not guess.is_unsure]
            for kind, guesses in guess_columns(self._header, _LABELS).items()
        }
        candidates = [*roles[ID], *others["label"]]
        named = [column for column in roles[ID] if english_words(column) != {ID}]
        homes = named[:1] or [column for column in candidates if self._repeats(column)][:1]
        describes_homes = any(english_words(column) & _TRAIT_WORDS for column in self._header)
        if not homes and (describes_homes or not date_columns(roles)):
            return tuple(roles[ID][:1] or others["place"]) or None
        # A hotel, or a building of flats, lets several kinds of room.
        parts = [column for column in (*named[1:], *roles["room"][:1]) if self._repeats(column)]
        for column in parts:
            if self._count(*homes, column) > self._count(*homes) * (1 + _MAX_DOUBLE_BOOKED):
                homes.append(column)
        if not homes and (likely := self._likely_home()) and ID in english_words(likely):
            return (likely,)
        if not homes:
            self._ask_for_names({})
        return tuple(homes)

    def _count(self, *columns: str) -> int:
        """Of the distinct rows of these columns."""
        return len(set(zip(*(map(str, self.sample[column]) for column in columns), strict=True)))

    def _repeats(self, column: str) -> bool:
        given = [str(cell) for cell in self.sample[column] if not is_missing(cell)]
        return 0 < len(set(given)) <= len(given) / 2

    def refuse_unnamed_stays(self) -> None:
        """Two dates that are nearly always a few days apart are a stay, in any language. Its total is no night's."""
        if self._roles[SCRAPED] or self.of_stays:
            return
        ignored = set(map(name_key, self.file.options.ignore))
        columns = [column for column in self._header if name_key(column) not in ignored and self._hold_dates(column)]
        days = {column: _days(self._glance, [column]) for column in columns}
        shares = {}
        for arrival, departure in permutations(days, 2):
            lengths = days[departure] - days[arrival]
            share = np.mean((lengths > 0) & (lengths <= _MAX_USUAL_NIGHTS))
            if share >= _MIN_SHARE and np.nanmedian(lengths) <= _MAX_UNNAMED_NIGHTS:
                shares[arrival, departure] = (share, -np.nanstd(lengths))
        if shares:
            arrival, departure = max(shares, key=shares.__getitem__)
            self._roles.update(arrival=[arrival], departure=[departure], nights=[], week_nights=[], year=[])
            self._ask_for_names({arrival: "arrival", departure: "departure"})

    def _ask_for_names(self, names: dict[str, str]) -> None:
        """Raises BadFile with one line of options, if `names` has any or the values suggest more."""
        roles = self._roles
        if not roles[PRICE]:
            names[_likely_price(self._other_columns(), self._lengths(self._glance)) or "THEIRS"] = PRICE
        is_named = any(english_words(column) != {ID} or self._repeats(column) for column in roles[ID] + roles["room"])
        if not is_named and (home := self._likely_home()):
            names[home] = ID
        if not names:
            return
        first = next(iter(names))
        other_way = (f"If {shown(first)} is no arrival, add ", Option("ignore", first, quoted=True), ".")
        raise BadFile(
            "The rows look like stays, but the columns' names leave doubt. If this is right, add: ",
            Option("column", names, quoted=True),
            *(("\n", *other_way) if names[first] == "arrival" else ()),
        )

    def _other_columns(self) -> dict[str, Sequence[Any]]:
        taken = {*date_columns(self._roles), *self.length_columns}
        return {column: cells for column, cells in self._glance.items() if column not in taken}

    def _likely_home(self) -> str | None:
        date = date_columns(self._roles)
        if not date:
            return None
        return _parts_stays(self._other_columns(), _days(self._glance, date), self._lengths(self._glance))

    def _hold_dates(self, column: str) -> bool:
        """A bare number may be a spreadsheet's date, but is likelier a price."""
        texts = [str(cell) for cell in self._glance[column][:_JUDGED_DATES] if not is_missing(cell)]
        if not texts or any(read_number(text, ".") is not None for text in texts):
            return False
        return bool(np.mean(~np.isnan(_days({column: texts}, [column]))) >= _MIN_SHARE)


def _days(sample: dict[str, Sequence[Any]], columns: Sequence[str]) -> Array:
    """(rows,): ordinals or NaN, in whichever order reads more. The whole file decides that later."""
    texts = [" ".join(map(str, cells)) for cells in zip(*(sample[column] for column in columns), strict=True)]
    distinct, codes = np.unique(np.array(texts, str), return_inverse=True)
    readings = [read_days(distinct.tolist(), order, are_nights=False) for order in ("dmy", "mdy")]
    days = max(readings, key=np.count_nonzero)[codes]
    return np.where(days == NO_DAY, np.nan, days)


def _likely_price(columns: dict[str, Sequence[Any]], lengths: Array) -> str | None:
    """The largest amount that is named like a price or grows with a stay's length. The others are its parts."""
    named = unsure_columns(list(columns), PRICE)
    medians = {}
    for column, cells in columns.items():
        readings = [np.array([read_number(str(cell), mark) for cell in cells], float) for mark in DECIMAL_MARKS]
        amounts = max(readings, key=lambda numbers: np.count_nonzero(numbers > 0))
        rows = (amounts > 0) & (lengths > 0)
        if rows.mean() <= 1 / 2 or not np.ptp(amounts[rows]):
            continue
        grows = np.ptp(lengths[rows]) and np.corrcoef(np.log([amounts[rows], lengths[rows]]))[0, 1] > _MIN_CORRELATION
        if grows or column in named:
            medians[column] = np.median(amounts[rows])
    return max(medians, key=medians.__getitem__, default=None)


def _parts_stays(columns: dict[str, Sequence[Any]], arrivals: Array, lengths: Array) -> str | None:
    """The column of fewest labels under which stays do not overlap. None if they hardly do, or do under all."""
    rows = np.flatnonzero((lengths > 0) & (lengths <= _MAX_USUAL_NIGHTS) & ~np.isnan(arrivals)).tolist()
    nights = [(row, arrivals[row] + night) for row in rows for night in range(int(lengths[row]))]

    def double_booked(cells: Sequence[Any]) -> float:
        return 1 - len({(str(cells[row]), day) for row, day in nights}) / max(len(nights), 1)

    as_one_home = double_booked([""] * len(lengths))
    if as_one_home <= _MAX_DOUBLE_BOOKED:
        return None
    labels = {column: len(set(map(str, cells))) for column, cells in columns.items()}
    candidates = [column for column in columns if labels[column] <= len(rows) / 3]
    limit = min(_MAX_DOUBLE_BOOKED, as_one_home / 2)
    return min((one for one in candidates if double_booked(columns[one]) < limit), key=labels.__getitem__, default=None)
