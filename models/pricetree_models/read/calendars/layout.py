"""What a file's rows are, from its names and its first rows: stays, nights or listings, and of which homes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.calendars import proposals
from pricetree_models.read.calendars.columns import (
    ID,
    PRICE,
    CalendarColumns,
    Roles,
    columns_of,
    date_columns,
    find_roles,
    id_column,
    unsure_columns,
)
from pricetree_models.read.calendars.sample import MIN_SHARE, Sample
from pricetree_models.read.calendars.statuses import ROOM_COUNT, STATUS_ROLES
from pricetree_models.read.calendars.stays import is_a_qualifier, named_basis
from pricetree_models.read.names.guess_fields import guess_fields
from pricetree_models.read.names.meanings import Meaning, english_words, guess_columns
from pricetree_models.read.table_file import TableFile
from pricetree_models.schema.fields import ROW_DATE
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.policy import CALENDAR_FIELDS
from pricetree_models.schema.spelling import name_key

GUEST_WORDS = {"guest", "client", "customer", "adult"}

_MIN_CALENDAR_ROWS = 28  # For each listing. A panel of monthly snapshots also repeats its ids, but less often.
_MIN_FURTHER_HOMES = 1.25  # Times as many, for a second column to be part of a home's name.
_TRAIT_WORDS = {"bedroom", "bathroom", "latitude", "amenity"}
_LABELS = {"label": Meaning("name, title, url, link", "listing"), "place": Meaning("latitude, longitude", "location")}


class Layout:
    def __init__(self, file: TableFile, ignored: Sequence[str] = ()) -> None:
        """`ignored` are columns that a version passes over."""
        self.file = file
        # These two options are about the listings: a calendar is nothing without them.
        ignored_keys = set(map(name_key, (*ignored, *file.options.ignore))) - {ID, PRICE}
        self._header = [column for column in file.table.header if column and name_key(column) not in ignored_keys]

    @cached_property
    def sample(self) -> Sample:
        return Sample.survey(self.file, self._header)

    @cached_property
    def _glance(self) -> Sample:
        return Sample.glance(self.file, self._header)

    @cached_property
    def roles(self) -> Roles:
        """By name. Then a whole date wins over its parts, and values settle what a name leaves open."""
        roles = find_roles(self._header, self.file.options)
        for role, partner in (("arrival", "nights"), ("departure", "arrival")):
            # A listing's `checkin` may be an hour, and a calendar's whether one may arrive.
            roles[role] = [column for column in roles[role] if not np.isnan(self._glance.days([column])).all()]
            if roles[partner] and not roles[role]:
                roles[role] = list(filter(self._glance.holds_dates, unsure_columns(self._header, role)))[:1]
        if roles["year"] and any(map(self._glance.holds_dates, roles["arrival"][:1] or roles["day"])):
            roles["year"] = []
        # `Rooms` may also list their names.
        named_rooms = [column for column in roles[ROOM_COUNT] if not self._glance.holds_numbers(column)]
        roles["room"] += named_rooms
        roles[ROOM_COUNT] = [column for column in roles[ROOM_COUNT] if column not in named_rooms]
        roles[PRICE].sort(key=lambda column: not self._glance.has_amounts(column))
        roles["nights"] = roles["nights"] or list(filter(is_a_qualifier, self._header))
        roles["nights"] = [column for column in roles["nights"] if self._glance.has_values(column)]
        if not self._has_lengths(roles):
            roles |= {"departure": [], "nights": [], "week_nights": []}
        elif not roles["status"]:
            roles["status"] = proposals.likely_statuses(self._glance)
        ids = [column for column in unsure_columns(self._header, ID) if _may_be_a_homes_id(column)]
        if ids and date_columns(roles) and not roles[ROW_DATE] and not self._names_homes(roles):
            roles[ID][:0] = filter(None, [proposals.likely_home(self.sample, roles, ids)])
        return roles

    def _has_lengths(self, roles: Roles) -> bool:
        date = date_columns(roles)
        if roles["nights"] or roles["week_nights"]:
            has_arrivals = roles["arrival"] or (roles["year"] and roles["day"])
            has_price = roles[PRICE] or any(map(is_a_qualifier, roles["nights"]))
            if not has_arrivals and (not has_price or "night" in map(named_basis, roles[PRICE][:1])):
                return False  # Such as a month's mean stay.
            return bool((self._glance.lengths(roles) > (0 if date else 1)).any())
        if not (date and roles["departure"]):
            return False
        lengths = self._glance.lengths(roles)
        return not np.isnan(lengths).all() and 0 < np.nanmedian(lengths) <= proposals.MAX_USUAL_NIGHTS

    def _names_homes(self, roles: Roles) -> bool:
        """A bare `id` may be a booking's. A home's comes back."""
        return any(not _is_bare_id(column) or self.sample.repeats(column) for column in roles[ID] + roles["room"])

    @property
    def length_columns(self) -> list[str]:
        return [*self.roles["departure"], *self.roles["nights"], *self.roles["week_nights"]]

    @property
    def of_stays(self) -> bool:
        """Whether each row is a stay, or has a price for some number of nights."""
        return bool(self.length_columns)

    @property
    def has_traits(self) -> bool:
        return any(map(is_a_trait, self._header))

    @cached_property
    def date_of_nights(self) -> str | None:
        """The date's column, if the file is a calendar: it has a listing's nights in a row, or describes no homes."""
        roles = self.roles
        date = date_columns(roles)
        if not (roles["date"] and date) or roles[ROW_DATE] or roles["arrival"]:
            return None
        if not self._describes_homes():
            return date[0]
        home = [*roles[ID], *roles["room"]][:1]
        if not home:
            return None
        sample = Sample.survey(self.file, [*home, *date])
        nights = set(zip(sample.texts(home), sample.days(date).tolist(), strict=True))
        in_a_row = sum((listing, day + 1) in nights for listing, day in nights)
        rows_each = 2 if any(roles[role] for role in STATUS_ROLES) else _MIN_CALENDAR_ROWS
        repeats = len(nights) >= rows_each * sample.count(home) > 0
        # Many listings share a room type, so those of one day are no calendar.
        is_one_home = bool(roles[ID]) or (len(nights) >= MIN_SHARE * len(sample) and not self.has_traits)
        return date[0] if is_one_home and (repeats or in_a_row > len(nights) / 2) else None

    def _describes_homes(self) -> bool:
        schema = replace(LISTING, matches_words=True)
        fields = {match.field.name for match in map(LISTING.find, self._header) if match}
        fields.update(guess_fields(schema, self.file.table).sure.values())
        fields.update(match.field.name for match in map(LISTING.find, self.file.options.columns.values()) if match)
        return not fields <= set(CALENDAR_FIELDS)

    def as_listings(self) -> TableFile:
        """The file, with the names of a panel's id and date. Raises BadFile for stays, whose totals are no nights'."""
        if not self.roles[ROW_DATE] and (stay := proposals.likely_stay(self._glance)):
            self._ask_for_names(stay)
        found = [column for column in self.roles[ID] if column in unsure_columns(self._header, ID)]
        names = dict.fromkeys(found, ID) | self.file.options.columns
        date = date_columns(self.roles)
        if self.roles[ID] and len(date) == 1 and date[0] in self.roles["date"]:
            names[date[0]] = ROW_DATE
        return replace(self.file, options=replace(self.file.options, columns=names))

    def columns(self, with_listings: bool) -> CalendarColumns:
        """Beside a file of listings, the home must be their id. Raises BadFile."""
        if not self.roles[ROW_DATE]:
            self._ask_for_names({} if self.of_stays else proposals.likely_stay(self._glance))
        self._refuse_bare_totals()
        home = self._id_column() if with_listings else self._home()
        roles = self.roles | {ROOM_COUNT: [] if home is None else self._rooms_booked(home)}
        return columns_of(self.file, roles, home, needs_home=with_listings)

    def _rooms_booked(self, home: tuple[str, ...]) -> list[str]:
        """A count of rooms that never changes within a home is its size."""
        counts = self.roles[ROOM_COUNT]
        return [column for column in counts if self.sample.count([*home, column]) > self.sample.count(home)]

    def _refuse_bare_totals(self) -> None:
        """A month's revenue or a payout is no night's price."""
        for column in self.roles[PRICE][:1]:
            is_sum = named_basis(column) == "stay" or english_words(column) == {"amount"}
            if is_sum and not self.of_stays and name_key(column) not in map(name_key, self.file.options.columns):
                raise BadFile(
                    f"{shown(column)} may be for several nights, and no column says how many. Name one with ",
                    Option("column", {"THEIRS": "nights"}),
                    ". If it is for one night, add ",
                    Option("column", {column: PRICE}, quoted=True),
                    ".",
                )

    def _ask_for_names(self, names: dict[str, str]) -> None:
        """Raises BadFile with one line of options, if `names` has any or the values suggest some."""
        roles = self.roles | {role: [column] for column, role in names.items()}
        if names:
            roles["year"] = []
        elif not (date_columns(roles) or self.of_stays):
            roles["date"] = list(filter(self._glance.holds_dates, self._header))[:1]
            names = dict.fromkeys(roles["date"], "date")
        taken = {*names, *date_columns(roles), *self.length_columns, *roles[ID], *roles[PRICE]}
        others = [column for column in self._header if column not in taken]
        if not roles[PRICE] and (price := proposals.likely_price(self._glance, roles, others)):
            names[price] = PRICE
            others.remove(price)
        if not self._names_homes(roles) and (home := proposals.likely_home(self.sample, roles, others)):
            names[home] = ID
        if names:
            raise proposals.refusal(names)

    def _id_column(self) -> tuple[str, ...]:
        """A bare `id` that comes back is no row's own, and wins over a listing's name."""
        best = id_column(self.roles)
        bare = list(filter(_is_bare_id, self.roles[ID]))
        if best and bare and ID not in english_words(best[0]) and self.sample.repeats(bare[0]):
            return (bare[0],)
        return best

    def _home(self) -> tuple[str, ...] | None:
        """As `CalendarColumns.home`."""
        roles = self.roles
        given = {name_key(theirs) for theirs, ours in self.file.options.columns.items() if name_key(ours) == ID}
        if mapped := tuple(column for column in roles[ID] if name_key(column) in given):
            return mapped
        guesses = guess_columns(self._header, _LABELS)
        labels, places = ([one.column for one in guesses[kind] if not one.is_unsure] for kind in _LABELS)
        filled = filter(self.sample.has_values, roles[ID])
        named = [column for column in filled if not (self.of_stays and _is_bare_id(column))]
        homes = named[:1] or list(filter(self.sample.repeats, [*roles[ID], *labels]))[:1]
        if not homes and (self.has_traits or not date_columns(roles)):
            return tuple(roles[ID][:1] or places) or None
        # A hotel, or a building of flats, lets several kinds of room.
        for column in filter(self.sample.repeats, [*named[1:], *roles["room"][:1]]):
            if self.sample.count([*homes, column]) > _MIN_FURTHER_HOMES * self.sample.count(homes):
                homes.append(column)
        return tuple(homes)


def is_a_trait(column: str) -> bool:
    """Whether it can only be about a home."""
    return not english_words(column).isdisjoint(_TRAIT_WORDS)


def _is_bare_id(column: str) -> bool:
    return english_words(column) == {ID}


def _may_be_a_homes_id(column: str) -> bool:
    words = english_words(column)
    return ID in words and words.isdisjoint({"host", "user", "booking", *GUEST_WORDS})
