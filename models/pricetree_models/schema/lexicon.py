"""How a field's labels, tags or words become keys. An archive holds its own, so tuning one changes no version."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Lexicon:
    renames: tuple[tuple[str, str], ...] = ()
    """Keys that stand for another key."""
    paired_words: int = 0
    """So many of a text's first words also count in pairs."""

    def fold(self, key: str) -> str:
        """The key that this one stands for."""
        return self._renamed.get(key, key)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return dict(self.renames)


FREE_TEXT = Lexicon(paired_words=14)
"""Pairs of words help in a title, which is about this long, and not in the rest of a long text."""
