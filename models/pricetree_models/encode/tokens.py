"""Texts and tag lists, as sets of 32-bit hashes."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

TAG_END = "\n"  # No tag's key holds one.
_PAIRED = 80  # Bytes, about a title. Pairs of words help there, and not in a long description.
_START, _PRIME, _BITS = 0x811C9DC5, 0x01000193, 0xFFFFFFFF  # FNV-1a.


def hash_bags(bags: list[bytes], are_tags: Array) -> tuple[Array, Array]:
    """All hashes, and where each bag's begin. `are_tags` repeats over the bags.

    A tag list gives one hash for each tag. A text gives one for each word, and for each pair among its first few.
    """
    lengths = np.fromiter(map(len, bags), np.int64, len(bags))
    return _hash_bags(np.frombuffer(b"".join(bags), np.uint8), lengths, are_tags)


def hash_tags(keys: list[str]) -> Array:
    """One hash for each tag, in order."""
    return hash_bags([key.encode() for key in keys], np.ones(1, bool))[0]


@inline
def _kind(byte: int, tags: bool) -> int:
    """0 ends a token, and so does a change between letters and digits. Other scripts count as letters."""
    if tags:
        return int(byte != 10)
    return 1 if 97 <= byte <= 122 or byte >= 128 else 2 if 48 <= byte <= 57 else 0


@kernel
def _hash_bags(data: Array, lengths: Array, are_tags: Array) -> tuple[Array, Array]:
    tokens, bounds = np.empty(2 * len(data), np.uint32), np.zeros(len(lengths) + 1, np.int64)
    start = count = 0
    for bag in range(len(lengths)):
        tags, stop = are_tags[bag % len(are_tags)], start + lengths[bag]
        size = 64  # A power of two, with room for a token in every byte.
        while size <= lengths[bag] + (0 if tags else _PAIRED):
            size *= 2
        seen = np.zeros(size, np.uint32)
        word, previous, kind = _START, 0, 0
        for at in range(start, stop + 1):
            now = _kind(data[at], tags) if at < stop else 0
            if now != kind and kind:
                count = _add(word, seen, tokens, count)
                if previous and not tags and at - start <= _PAIRED:
                    count = _add((previous * _PRIME + word) & _BITS, seen, tokens, count)
                word, previous = _START, word
            if now:
                word = ((word ^ data[at]) * _PRIME) & _BITS
            kind = now
        bounds[bag + 1], start = count, stop
    return tokens[:count].copy(), bounds


@inline
def _add(token: int, seen: Array, tokens: Array, count: int) -> int:
    token, mask = max(token, 1), len(seen) - 1  # 0 marks a free slot.
    slot = (token >> 8) & mask
    while seen[slot] != 0 and seen[slot] != token:
        slot = (slot + 1) & mask
    if seen[slot] == token:
        return count
    seen[slot] = tokens[count] = token
    return count + 1
