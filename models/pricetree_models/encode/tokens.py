"""Texts and tag lists, as sets of 32-bit hashes."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

TAG_END = "\n"  # No tag's key holds one.
_PAIRED = 14  # Words, about a title. Pairs of words help there, and not in a long description.
_ALL_TAGS = np.ones(1, bool)
_GAP, _WORD, _NUMBER, _SYMBOL = range(4)
_START, _PRIME, _BITS = 0x811C9DC5, 0x01000193, 0xFFFFFFFF  # FNV-1a.


def hash_bags(bags: list[bytes], are_tags: Array) -> tuple[Array, Array]:
    """All hashes, and where each bag's begin. `are_tags` repeats over the bags.

    A tag list gives one hash for each tag. A text gives one for each word, and for each pair among its first few.
    """
    lengths = np.fromiter(map(len, bags), np.int64, len(bags))
    return _hash_bags(np.frombuffer(b"".join([*bags, b"\0\0"]), np.uint8), lengths, are_tags)


def hash_tags(keys: list[str]) -> Array:
    """One hash for each tag, in order."""
    return hash_bags(list(map(str.encode, keys)), _ALL_TAGS)[0]


@inline
def _kind(byte: int, after: int, before: int) -> int:
    """Of a byte of UTF-8 text: a gap, or part of a word, a number or a run of symbols. A change ends a token."""
    if byte < 0x80:
        return _WORD if 97 <= byte <= 122 else _NUMBER if 48 <= byte <= 57 else _GAP
    if byte < 0xC0:  # The rest of a character.
        return before
    if byte == 0xC2 or (byte == 0xE2 and after == 0x80):  # Typographic punctuation.
        return _GAP
    return _SYMBOL if byte == 0xE2 or byte >= 0xF0 else _WORD


@kernel
def _hash_bags(data: Array, lengths: Array, are_tags: Array) -> tuple[Array, Array]:
    tokens, bounds = np.empty(2 * len(data), np.uint32), np.zeros(len(lengths) + 1, np.int64)
    start = 0
    for bag in range(len(lengths)):
        tags, text, count = are_tags[bag % len(are_tags)], data[start:], bounds[bag]
        word, previous, kind, words = _START, 0, _GAP, 0
        for at in range(lengths[bag] + 1):
            byte = text[at]
            now = _GAP if at == lengths[bag] else _WORD * (byte != 10) if tags else _kind(byte, text[at + 1], kind)
            if now != kind:
                if kind != _GAP:
                    tokens[count], tokens[count + 1] = word, previous * _PRIME + word
                    count += 1 + (0 < words < _PAIRED and not tags)
                    previous, words = word, words + 1
                word, kind = _START, now
            word = ((word ^ byte) * _PRIME) & _BITS
        bounds[bag + 1] = bounds[bag] + _keep_distinct(tokens[bounds[bag] : count])
        start += lengths[bag]
    return tokens[: bounds[-1]].copy(), bounds


@kernel
def _keep_distinct(tokens: Array) -> int:
    """Moves the first of each to the front, and counts them."""
    size, count = 2, 0
    while size < 4 * len(tokens):
        size *= 2
    seen = np.full(size, -1, np.int64)
    for token in tokens:
        slot = (token >> 8) & (size - 1)
        while seen[slot] >= 0 and seen[slot] != token:
            slot = (slot + 1) & (size - 1)
        if seen[slot] < 0:
            seen[slot] = tokens[count] = token
            count += 1
    return count
