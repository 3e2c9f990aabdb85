"""Which columns a file of dated prices has, and how it shares `--column` and `--ignore` with the listings."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

from pricetree_models.errors import BadFile, Message, Option, listed, shown
from pricetree_models.read.calendars.statuses import ROOM_COUNT, STATUS_ROLES
from pricetree_models.read.matching import list_columns, require_column
from pricetree_models.read.names.meanings import Meaning, guess_column, guess_columns
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location
from pricetree_models.read.table_file import TableFile, open_file
from pricetree_models.read.values.currencies import currency_column
from pricetree_models.schema.fields import ROW_DATE, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key, name_words

ID = "id"
PRICE = "price"
PRICES = Schema(target=LISTING.target, fields=())
USE_SNAPSHOTS = Message(
    "Inside Airbnb's calendars have had no prices by date since December 2023. Give listings files of different "
    "months instead, each with its own ",
    Option("calendar"),
    ": their last_scraped and price give the season.",
)

_OF_A_STAY = "date day booking stay local"
# By role, which is also what `--column` calls each.
_MEANINGS = {
    # Beside a listing's id, a bare `id` is the row's own.
    ID: Meaning("listing id, room id, hotel id, listing, listing name, listing title, hotel, id", "name code nickname"),
    "room": Meaning("room type, listing type, room name, room", "reserved booked"),
    "date": Meaning("date, day, month", "stay calendar night reporting year"),
    ROW_DATE: Meaning("last scraped"),
    "arrival": Meaning("arrival, start, from, first night", _OF_A_STAY),
    "departure": Meaning("departure, end, to, until", _OF_A_STAY),
    "nights": Meaning("night, length, qualifier, price qualifier, price period", "night length stay booking total"),
    "week_nights": Meaning("week night", "end stay day"),  # Hotels count those of weekends apart.
    "year": Meaning("year", "arrival date"),
    "month": Meaning("month", "arrival date"),
    "day": Meaning("day month, day, date", "arrival date"),
    PRICE: Meaning(
        "night price, night rate, day price, day rate, price, rate, listing fare, rent, gross revenue, total, amount, "
        "revenue, payout",
        "total gross net average booking stay room listing amount price revenue final paid eur usd gbp",
        never="fee commission cleaning week month minimum maximum deposit occupancy exchange discount guest id date",
    ),
    "cleaning_fee": Meaning("cleaning fee, cleaning", "amount price total"),
    "available": Meaning("available, availability"),
    "blocked": Meaning("blocked, block, closed, unavailable, stop sell", "owner night"),
    "booked": Meaning("booked, reserved, occupied", "night"),
    "cancelled": Meaning("cancellation", "booking date at on"),
    "status": Meaning("status", "booking night day stay availability"),
    "type": Meaning("type, state", "transaction booking"),
}
_OWN_ROLES = set(_MEANINGS) - {ID, PRICE, ROW_DATE}  # The listings have no field for these.
_COUNTING_WORDS = {"rooms", "count", "qty", "anzahl", "aantal", "habitaciones"}  # `Room number` names one.
_DATE_PARTS = ("year", "month", "day")
_LAST_PHRASE_WITH_ID = 1  # Of the id's meaning: a listing's id and a room's are rivals.

Roles = dict[str, list[str]]
"""The columns that have each role, the best first."""


class CalendarColumns(NamedTuple):
    """By their names in the file."""

    home: tuple[str, ...] | None
    """Together they name a row's home. With none, all rows are of one home. None where each row is of its own."""
    date: tuple[str, ...]
    """Of a night, a snapshot or an arrival. Several are its year, month and day. Only stays may have none."""
    departure: str | None
    nights: tuple[str, ...]
    """They add up to a stay's length."""
    price: str
    cleaning_fee: str | None
    statuses: dict[str, str]
    """Each with its role."""
    currency: str | None
    from_scrapes: bool
    """Whether the file is one of listings, dated by the day on which each was scraped."""

    @property
    def of_stays(self) -> bool:
        return bool(self.departure or self.nights)

    def names(self) -> list[str]:
        single = [self.departure, self.price, self.cleaning_fee, self.currency]
        names = [*(self.home or ()), *self.date, *self.nights, *filter(None, single), *self.statuses]
        return list(dict.fromkeys(names))


def open_calendar(location: Location, options: ReadOptions) -> AbstractContextManager[TableFile]:
    mapped = set(map(name_key, options.columns))
    return open_file(location, options, is_known=lambda name: name_key(name) in mapped or has_a_role(name))


def has_a_role(column: str) -> bool:
    return any(_is_sure(column, role) for role in _MEANINGS)


def _is_sure(column: str, role: str) -> bool:
    guess = guess_column(column, _MEANINGS[role])
    return guess is not None and not guess.is_unsure


def find_roles(header: list[str], options: ReadOptions) -> Roles:
    given = {name_key(theirs): _role_named(ours) for theirs, ours in options.columns.items()}
    # Whatever it was mapped to, a 1 under `blocked` does not say that the night is available.
    mapped = {
        column: given[name_key(column)]
        for column in header
        if name_key(column) in given and not _is_sure(column, "blocked") and not _is_sure(column, "booked")
    }
    # A column that gives a field of the listings may name their homes too, but has no other role.
    guesses = guess_columns([column for column in header if not mapped.get(column)], _MEANINGS)
    roles = {}
    for role, found in guesses.items():
        sure = [guess.column for guess in found if not guess.is_unsure]
        chosen = [column for column, its_role in mapped.items() if its_role == role]
        roles[role] = chosen or [column for column in sure if column not in mapped or role in (ID, "room")]
    # One night is a date, and several are a length.
    for column in roles["nights"][:]:
        if name_key(column) in ("night", "staynight") and column not in mapped:
            roles["nights"].remove(column)
            roles["date"].append(column)
    roles[ROOM_COUNT] = [column for column in roles["room"] if not _COUNTING_WORDS.isdisjoint(name_words(column))]
    roles["room"] = [column for column in roles["room"] if column not in roles[ROOM_COUNT] or column in mapped]
    return roles


def unsure_columns(header: list[str], role: str) -> list[str]:
    """Those whose names have the role's words among others, the best first."""
    return [guess.column for guess in guess_columns(header, _MEANINGS)[role] if guess.is_unsure]


def _role_named(ours: str) -> str | None:
    match = LISTING.find(ours)
    name = match.field.name if match else ours
    return next((role for role in _MEANINGS if name_key(role) == name_key(name)), None)


def date_columns(roles: Roles) -> tuple[str, ...]:
    """A stay's arrival wins over a bare `date`, which is then that of its booking or its payout."""
    if roles["year"] and roles["month"]:
        return tuple(roles[part][0] for part in _DATE_PARTS if roles[part])
    return tuple((roles["arrival"] or roles[ROW_DATE] or roles["date"])[:1])


def columns_of(file: TableFile, roles: Roles, home: tuple[str, ...] | None, needs_home: bool) -> CalendarColumns:
    """Raises BadFile if a column that is needed is missing."""
    date = date_columns(roles)
    of_stays = bool(roles["departure"] or roles["nights"] or roles["week_nights"])
    found = {ID: home or not needs_home, "date": of_stays or date, PRICE: roles[PRICE]}
    _require_columns([role for role, columns in found.items() if not columns], file.table.header)
    from_scrapes = bool(roles[ROW_DATE]) and date == (roles[ROW_DATE][0],)
    nights = tuple(roles["nights"][:1] or roles["week_nights"])
    # In a listings file, a status is the listing's, not a night's. Only a stay can be a payout.
    status_roles = () if from_scrapes else (*STATUS_ROLES, "type", ROOM_COUNT) if of_stays else STATUS_ROLES
    return CalendarColumns(
        home,
        date,
        departure=roles["departure"][0] if of_stays and not nights else None,
        nights=nights,
        price=roles[PRICE][0],
        cleaning_fee=next(iter(roles["cleaning_fee"]), None) if of_stays else None,
        statuses={column: role for role in status_roles for column in roles[role]},
        currency=currency_column(replace(PRICES, ignored=file.options.ignore), file.table.header),
        from_scrapes=from_scrapes,
    )


def _require_columns(missing: list[str], header: list[str]) -> None:
    if not missing:
        return
    mappings = Message.joining(" ", (Option("column", {"THEIRS": name}) for name in missing))
    if missing == [PRICE]:
        other_way: str = USE_SNAPSHOTS
    else:
        other_way = "A table with a column for each date or listing must first be unpivoted into such rows."
    raise BadFile(
        f"A calendar needs a listing's id, a date and a price in each row, and this has no {' or '.join(missing)} "
        "column. If it goes by another name, add ",
        mappings,
        ". ",
        other_way,
        f" The columns are {list_columns(header)}.",
    )


def id_column(roles: Roles) -> tuple[str, ...]:
    """The one that joins a calendar to its listings, if any. A property may be a listing, or a building of units."""
    columns = roles[ID]
    own = [column for column in columns if name_key(column) == name_key("listing_id")]
    guesses = [(column, guess_column(column, _MEANINGS[ID])) for column in columns]
    rivals = [column for column, guess in guesses if guess and guess.rank[1] <= _LAST_PHRASE_WITH_ID]
    if len(rivals) > 1 and not own:
        choices = Message.joining(" or ", (Option("column", {column: ID}) for column in sorted(rivals)))
        raise BadFile(f"Each of {listed(map(shown, sorted(rivals)))} could be the listing's id. Add ", choices, ".")
    return tuple((own or columns)[:1])


def ignores_listed_prices(options: ReadOptions) -> bool:
    return PRICE in map(name_key, options.ignore)


def options_for_listings(
    options: ReadOptions, listings: Sequence[TableFile], calendars: Sequence[TableFile]
) -> ReadOptions:
    """Without what is about the calendars alone. `--ignore price` goes too, as the version would remember it.

    A file of listings may bring names of its own, which were found from its values.
    """
    found = {theirs: ours for file in listings for theirs, ours in file.options.columns.items()}
    found = {theirs: ours for theirs, ours in found.items() if options.columns.get(theirs) != ours}
    if not calendars:
        return replace(options, columns=options.columns | found)
    for theirs in options.columns:
        require_column("column", theirs, [column for file in (*listings, *calendars) for column in file.table.header])
    only_in_calendars = _column_keys(calendars) - _column_keys(listings)
    renames = {
        theirs: ours
        for theirs, ours in options.columns.items()
        if name_key(theirs) not in only_in_calendars and _role_named(ours) not in _OWN_ROLES
    }
    ignore = tuple(name for name in options.ignore if name_key(name) not in {*only_in_calendars, PRICE})
    return replace(options, columns=renames | found, ignore=ignore)


def _column_keys(files: Sequence[TableFile]) -> set[str]:
    return {name_key(column) for file in files for column in file.table.header}
