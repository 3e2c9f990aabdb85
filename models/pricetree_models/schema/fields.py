"""A schema: the typed fields from which reading, validation, forms and wording all derive."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
from pydantic.json_schema import SkipJsonSchema

from pricetree_models.errors import listed
from pricetree_models.schema.lexicon import Lexicon
from pricetree_models.schema.policy import LISTING_POLICY, TABLE_POLICY, Implication, Policy
from pricetree_models.schema.spelling import KEYS, Spelling, name_key
from pricetree_models.schema.units import month_of

Kind = Literal["number", "label", "flag", "tags", "text", "key"]
Role = Literal["id", "host", "latitude", "longitude"]
Task = Literal["price", "category"]
"""The price is a regression, and the category a classification."""
Listing = dict[str, Any]
_Unpublished = SkipJsonSchema[Annotated[Lexicon | None, pydantic.Field(exclude_if=lambda lexicon: lexicon is None)]]

ROW_DATE = "last_scraped"
"""What `--column` calls the day on which a price was seen. It is no field: training reads it, and no request."""

# Lines of an explanation that are no field.
LOCATION = "location"
NOT_GIVEN = "not_given"
OTHER = "other"  # The group of the lines that are in no other.

# Limits that bound the work of one request, and that no real listing reaches.
MAX_LABEL = 500
MAX_TEXT = 20_000
MAX_TAGS = 1_000
MAX_NUMBER = 1e30  # Models work in float32.

MAPPED_RANK = -1
"""The rank of a name that `--column` mapped to a field. It wins over all of the field's own names."""

_EXPECTED = {
    "label": f"text of at most {MAX_LABEL} characters",
    "text": f"text of at most {MAX_TEXT:,} characters",
    "flag": "true or false",
    "tags": f"a list of at most {MAX_TAGS:,} texts of at most {MAX_LABEL} characters, or an object of true and false",
    "key": "a whole number or text (text, if it has over 18 digits)",
}


@dataclass(frozen=True)
class Field:
    """One thing that a request may say about a listing."""

    name: str
    """Its key in a request."""
    kind: Kind
    """What it holds: `tags` is a list such as amenities, and `key` is an id."""
    description: str = ""
    """What it means. Empty for a table's own column."""
    role: Role | None = None
    """Set for the ids and the coordinates, which the models treat specially."""
    minimum: float = -MAX_NUMBER
    """For a number: the least that is accepted."""
    maximum: float = MAX_NUMBER
    """For a number: the most that is accepted."""
    whole: bool = False
    """True for a number that takes no fractions."""
    choices: tuple[str, ...] = ()
    """The only labels allowed, where there is such a list."""
    spelling: Spelling = "plain"
    """Which rules decide that two spellings of a value are the same."""
    aliases: tuple[str, ...] = ()
    """Other names for the same thing."""
    sources: tuple[str, ...] = ()
    """Related columns that may stand side by side; the first that has a value wins."""
    short: bool = False
    """Part of the short request."""
    rising: bool = False
    """More of it never lowers the default model's estimate."""
    falling: bool = False
    """More of it never raises that estimate."""
    lexicon: _Unpublished = field(default=None, hash=False)
    """Only the archive holds it; the API does not show it."""

    @property
    def group(self) -> str:
        """The line that explanations show this field on."""
        return LOCATION if self.role in ("latitude", "longitude") else self.name

    @property
    def direction(self) -> int:
        """Of its monotone constraint: 1, -1, or 0 for none."""
        return self.rising - self.falling

    @property
    def repeats(self) -> bool:
        """Whether many listings share a value, as they do not an id, a text or a list."""
        return self.kind in ("number", "label", "flag")

    def key(self, label: str) -> str:
        """The one form that all spellings of a label or tag share."""
        key = KEYS[self.spelling](label)
        return self.lexicon.fold(key) if self.lexicon else key

    def is_gap_label(self, text: str) -> bool:
        """Whether a text that would mean "missing" elsewhere, such as `N/A`, is a value of this field."""
        return self.lexicon is not None and self.lexicon.is_gap_label(text)

    @property
    def zero_is_missing(self) -> bool:
        return self.lexicon is not None and self.lexicon.zero_is_missing

    @property
    def unit(self) -> str:
        return self.lexicon.unit if self.lexicon else ""

    def expects(self) -> str:
        """What a valid value is, in words that follow "must be"."""
        if self.spelling == "date":
            return "a date, such as 2027-12-31"
        if self.kind == "number":
            number = "a whole number" if self.whole else "a finite number"
            if self.unit:
                return f"{number}, in {self.unit}"
            if self.maximum < MAX_NUMBER:
                return f"{number} from {self.minimum:,.0f} to {self.maximum:,.0f}"
            return number
        if self.choices:
            return f"one of {listed(self.choices)}"
        return _EXPECTED[self.kind]


class NameMatch(NamedTuple):
    """The field that a name stands for. Where several names give one field, the lowest rank wins."""

    field: Field
    rank: int


@dataclass(frozen=True)
class Schema:
    """The fields of a request, and the column that the models predict."""

    fields: tuple[Field, ...]
    """All that a request may hold. The version's `features` are those that count."""
    target: Field
    """The column that is predicted."""
    listings: bool = True
    """False for a schema that was inferred from another table."""
    columns: dict[str, str] = field(default_factory=dict)
    """A platform's own column names, and the fields that they stand for."""
    ignored: tuple[str, ...] = ()
    """Columns that training was told to pass over."""
    matches_words: bool = False
    """Whether a file's column gives a field if the words of its name say so, as `Max. guests` does."""

    @property
    def policy(self) -> Policy:
        return LISTING_POLICY if self.listings else TABLE_POLICY

    @pydantic.computed_field  # type: ignore[prop-decorator]
    @property
    def titles(self) -> dict[str, str]:
        """A plain name for each field, for the target, and for each line of an explanation that is no field."""
        return {name: self.title(name) for name in (LOCATION, NOT_GIVEN, *self.by_name, self.target.name)}

    def title(self, name: str) -> str:
        """Worked out and not read from the archive, so that every stored version has today's."""
        spaced = name.replace("_", " ").strip() or name
        if not self.policy.curated:  # A table's columns keep the case that their owner gave them.
            return spaced
        return self.policy.titles.get(name) or spaced[:1].upper() + spaced[1:]

    def group_of(self, line: str) -> str:
        """Which of an explanation's `groups` holds a line."""
        groups = self.policy.groups
        return groups.get(line, OTHER) if groups or line == NOT_GIVEN else line

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def implied(self) -> dict[str, Implication]:
        """By the name of a field: how it follows from another where it is absent."""
        dates = {field.name: field.lexicon.month_of for field in self.fields if field.lexicon}
        return {**self.policy.implied, **{name: Implication(of, month_of) for name, of in dates.items() if of}}

    @cached_property
    def slots(self) -> dict[str, int]:
        """Each field's column in a batch's values."""
        return {field.name: slot for slot, field in enumerate(self.fields)}

    @cached_property
    def roles(self) -> dict[Role, Field]:
        return {field.role: field for field in self.fields if field.role}

    @cached_property
    def bags(self) -> tuple[Field, ...]:
        """The fields that hold many tokens."""
        return tuple(field for field in self.fields if field.kind in ("tags", "text"))

    @cached_property
    def _matches(self) -> dict[str, NameMatch]:
        """By the key of every name that stands for a field or the target."""
        matches = {}
        for known in (*self.fields, self.target):
            sources = known.sources or (known.name,)
            own_rank = sources.index(known.name)
            for alias in known.aliases:
                matches[name_key(alias)] = NameMatch(known, own_rank)
            for rank, source in enumerate(sources):
                matches[name_key(source)] = NameMatch(known, rank)
        # Kept apart until the end, so that two columns can swap their names.
        mapped = {}
        for theirs, ours in self.columns.items():
            if name_key(ours) in matches:
                mapped[name_key(theirs)] = NameMatch(matches[name_key(ours)].field, MAPPED_RANK)
        return matches | mapped

    def find(self, name: str) -> NameMatch | None:
        """The field, or the target, that a column or JSON key names."""
        return self._matches.get(name_key(name))

    def ignores(self, column: str) -> bool:
        """Whether it, or a record that it is a part of, is among the ignored."""
        holders = tuple(f"{name}{mark}" for name in self.ignored for mark in ".[")
        return name_key(column) in map(name_key, self.ignored) or column.startswith(holders)

    def slot_of(self, role: Role) -> int:
        """Where the field with this role stands, or -1."""
        return self.slots[self.roles[role].name] if role in self.roles else -1
