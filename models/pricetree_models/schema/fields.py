"""A schema: the typed fields from which reading, validation, forms and wording all derive."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

import pydantic
from pydantic.json_schema import SkipJsonSchema

from pricetree_models.errors import listed
from pricetree_models.schema.policy import LISTING_POLICY, TABLE_POLICY, Policy
from pricetree_models.schema.spelling import KEYS, Spelling, name_key

Kind = Literal["number", "label", "flag", "tags", "text", "key"]
Role = Literal["id", "host", "latitude", "longitude"]
Listing = dict[str, Any]
Renames = tuple[tuple[str, str], ...]

LOCATION, NOT_GIVEN = "location", "not_given"  # Lines of an explanation that are no field.
MAX_LABEL = 500
MAX_TEXT = 20_000
MAX_TAGS = 1_000
LARGEST = 1e30  # Models work in float32.


@dataclass(frozen=True)
class Field:
    """One thing that a request may say about a listing."""

    name: str
    kind: Kind
    description: str = ""
    role: Role | None = None
    minimum: float = -LARGEST
    maximum: float = LARGEST
    whole: bool = False
    choices: tuple[str, ...] = ()
    """The only labels allowed, where there is such a list."""
    spelling: Spelling = "plain"
    aliases: tuple[str, ...] = ()
    """Other names for the same thing."""
    sources: tuple[str, ...] = ()
    """Related columns that may stand side by side; the first that has a value wins."""
    short: bool = False
    """Part of the short request."""
    monotone: Annotated[bool, pydantic.Field(validation_alias="rising", serialization_alias="rising")] = False
    """More of it never lowers the default model's estimate."""
    renames: SkipJsonSchema[Annotated[Renames, pydantic.Field(exclude_if=lambda pairs: not pairs)]] = ()
    """Keys that stand for another key. A version's archive holds its own; the API does not show them."""

    @property
    def group(self) -> str:
        """The line that explanations show this field on."""
        return LOCATION if self.role in ("latitude", "longitude") else self.name

    def key(self, label: str) -> str:
        """The one form that all spellings of a label or tag share."""
        key = KEYS[self.spelling](label)
        return self._renamed.get(key, key)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return dict(self.renames)

    def expects(self) -> str:
        if self.kind == "number":
            bounded = self.maximum < LARGEST
            limits = f" from {self.minimum:,.0f} to {self.maximum:,.0f}" if bounded else ""
            return f"a {'whole' if self.whole else 'finite'} number{limits}"
        if self.choices:
            return f"one of {listed(self.choices)}"
        return {
            "label": f"text of at most {MAX_LABEL} characters",
            "text": f"text of at most {MAX_TEXT:,} characters",
            "flag": "true or false",
            "tags": f"a list of at most {MAX_TAGS:,} texts of at most {MAX_LABEL} characters",
            "key": "a whole number or text (text, if it has over 18 digits)",
        }[self.kind]


@dataclass(frozen=True)
class Schema:
    """The fields of a request, and the column that the models predict."""

    fields: tuple[Field, ...]
    target: Field
    listings: bool = True
    """False for a schema that was inferred from another table."""
    columns: dict[str, str] = field(default_factory=dict)
    """A platform's own column names, and the fields that they stand for."""
    ignored: tuple[str, ...] = ()
    """Columns that training was told to pass over."""

    @property
    def policy(self) -> Policy:
        return LISTING_POLICY if self.listings else TABLE_POLICY

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def slots(self) -> dict[str, int]:
        return {field.name: slot for slot, field in enumerate(self.fields)}

    @cached_property
    def roles(self) -> dict[Role, Field]:
        return {field.role: field for field in self.fields if field.role}

    @cached_property
    def bags(self) -> tuple[Field, ...]:
        """The fields that hold many tokens."""
        return tuple(field for field in self.fields if field.kind in ("tags", "text"))

    @cached_property
    def _names(self) -> dict[str, tuple[Field, int]]:
        names: dict[str, tuple[Field, int]] = {}
        for known in (*self.fields, self.target):
            sources = known.sources or (known.name,)
            names |= {name_key(name): (known, sources.index(known.name)) for name in known.aliases}
            names |= {name_key(name): (known, rank) for rank, name in enumerate(sources)}
        return names | {name_key(name): (names[name_key(ours)][0], -1) for name, ours in self.columns.items()}

    def find(self, name: str) -> tuple[Field, int] | None:
        """The field (or target) that a column or JSON key names, and its rank: the lowest wins."""
        return self._names.get(name_key(name))

    def slot_of(self, role: Role) -> int:
        """Where the field with this role stands, or -1."""
        return self.slots[self.roles[role].name] if role in self.roles else -1
