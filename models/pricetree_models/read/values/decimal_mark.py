"""Whether a column's decimal mark is a point or a comma. The whole column shares one."""

from collections import Counter
from typing import Any

from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.values.numbers import DECIMAL_MARKS, read_number
from pricetree_models.schema.fields import Field


class NumberColumn:
    """A sample of a column of numbers, and what its cells show about the decimal mark."""

    def __init__(self, name: str, field: Field, counts: Counter[Any]) -> None:
        self.name = name
        self.field = field
        self.counts = counts
        """How often each cell occurs."""
        self.texts = [cell for cell in counts if isinstance(cell, str) and not cell.isdigit()]
        """The cells that may show a mark or a currency."""
        self._needs: dict[str, list[str]] = {mark: [] for mark in DECIMAL_MARKS}  # Cells that only this mark can read.
        self._ambiguous: list[str] = []  # Cells, such as 1,250, that are a different number with each mark.
        for text in self.texts:
            with_point = read_number(text, ".")
            with_comma = read_number(text, ",")
            if with_point == with_comma:
                continue
            if with_comma is None:
                self._needs["."].append(text)
            elif with_point is None:
                self._needs[","].append(text)
            else:
                self._ambiguous.append(text)

    def shown_mark(self) -> str | None:
        """The mark that most cells need, if any needs one."""
        votes = {mark: sum(self.counts[text] for text in texts) for mark, texts in self._needs.items()}
        if not any(votes.values()):
            return None
        return max(votes, key=votes.__getitem__)

    def decide_mark(self, given: str | None, elsewhere: set[str], is_price: bool) -> str | None:
        """The column's decimal mark, or None if no cell so far depends on one.

        `given` is the user's `--decimal`, and `elsewhere` holds the marks that the rest of the file shows.
        """
        if not self._ambiguous:
            return self.shown_mark() or given
        if all(self._needs.values()):
            if given:
                return given
            raise self._refusal(f"mixes {shown(self._needs['.'][0])} with {shown(self._needs[','][0])}")
        mark = self.shown_mark() or given or self._likely_mark(elsewhere, is_price)
        if mark is None:
            raise self._refusal("does not show its decimal mark")
        return mark

    def _likely_mark(self, elsewhere: set[str], is_price: bool) -> str | None:
        """The only mark that gives valid values, or else the only one that the file uses."""
        marks = {mark for mark in DECIMAL_MARKS if all(self._is_valid(text, mark) for text in self._ambiguous)}
        if len(marks) != 1:
            marks = elsewhere
        if len(marks) != 1:
            return None
        (mark,) = marks
        # A price of 1.250 beside a latitude of 48.85 is likelier grouped by hand than priced in thousandths.
        if is_price and mark in self._ambiguous[0]:
            return None
        return mark

    def _is_valid(self, text: str, mark: str) -> bool:
        number = read_number(text, mark)
        if number is None or not self.field.minimum <= number <= self.field.maximum:
            return False
        return number.is_integer() or not self.field.whole

    def _refusal(self, cause: str) -> BadFile:
        example = self._ambiguous[0]
        with_point = read_number(example, ".")
        with_comma = read_number(example, ",")
        return BadFile(
            f"The column {shown(self.name)} {cause}, so {shown(example)} is ambiguous: {with_point:g} or "
            f"{with_comma:g}. Name the decimal mark with ",
            Option("decimal", "."),
            " or ",
            Option("decimal", ","),
        )
