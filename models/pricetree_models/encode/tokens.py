"""Texts and tag lists, as sets of 32-bit hashes (FNV-1a). Each such set is a bag."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hash_table import EMPTY, KEY, VALUE, build, find, keys_of, slot_for, table_size
from pricetree_models.kernels import inline, kernel
from pricetree_models.schema.lexicon import Lexicon

TAG_END = "\n"  # No tag's key holds this character.
ABSENT_MARK = "\t"  # Before a tag, says that the listing lacks it. No key holds it.
TAG_LIST = -1
"""In place of a bag's number of paired words: it holds tags, not text."""

_FNV_OFFSET = 0x811C9DC5
_FNV_PRIME = 0x01000193
_LOW_32_BITS = 0xFFFFFFFF
_MAX_TOKENS_PER_BYTE = 2  # A word, and its pair with the one before.
_SLOTS_PER_TOKEN = 4  # In the set of seen tokens. Fewer slots collide more, and more take longer to clear.

# What a byte is part of. A token ends where that changes.
_GAP = 0
_WORD = 1
_NUMBER = 2
_SYMBOL = 3

# What the table of special words says of one.
_IGNORED = 0
_ENDS_NEGATION = 1
_NEGATES = 2
_MAX_NEGATED_WORDS = 6  # Besides the ignored ones. Enough for a short list, and many hosts end no sentence.
_SENTENCE_ENDS = tuple(b".!?;|)")
_COMMA = ord(",")

# The columns of a text's spans.
_START = 0
_STOP = 1
_MIN_NAMED_BYTES = 3  # A shorter word, such as "br", says nothing by itself.

_TAG_END_BYTE = ord(TAG_END)
_ABSENT_BYTE = ord(ABSENT_MARK)
_LETTERS = (ord("a"), ord("z"))
_DIGITS = (ord("0"), ord("9"))
_ONLY_TAGS = np.array([TAG_LIST])
_NO_SPECIAL_WORDS = np.full((2, 2), EMPTY, np.int64)


def hash_bags(bags: list[bytes], paired_words: Array, special: Array = _NO_SPECIAL_WORDS) -> tuple[Array, Array]:
    """All hashes (tokens,), and where each bag's begin (bags + 1,). `paired_words` has an entry for each bag of a row.

    A tag list gives one hash for each tag. A text gives one for each word, and for each pair among its first words.
    """
    lengths = list(map(len, bags))
    padded = b"".join([*bags, b"\0\0"])  # The kernel looks two bytes past the end.
    tokens = np.empty(_MAX_TOKENS_PER_BYTE * len(padded), np.uint32)
    bounds = np.zeros(len(bags) + 1, np.int64)
    seen = np.empty((table_size(_MAX_TOKENS_PER_BYTE * max(lengths, default=0)), 1), np.int64)
    count = _hash_bags(
        np.frombuffer(padded, np.uint8), np.array(lengths, np.int64), paired_words, special, seen, tokens, bounds
    )
    return tokens[:count].copy(), bounds


@lru_cache(8)
def special_words(lexicons: tuple[Lexicon | None, ...]) -> Array:
    """The hash table of the words that `hash_bags` passes over, from each bag's lexicon. Versions share it."""
    kinds: dict[int, int] = {}
    for bag, lexicon in enumerate(lexicons):
        if lexicon is None:
            continue
        by_kind = {_IGNORED: lexicon.ignored_words, _ENDS_NEGATION: lexicon.negation_ends, _NEGATES: lexicon.negations}
        for kind, words in by_kind.items():
            tokens, _ = hash_bags([words.encode()], np.array([0]))
            kinds.update(dict.fromkeys(keys_of(tokens, bag).tolist(), kind))
    return build(np.array(list(kinds), np.int64), np.array(list(kinds.values()), np.int32))


def hash_words(words: list[str]) -> Array:
    """One hash for each word, or pair of words, in order: the one that a text with it has."""
    tokens, bounds = hash_bags([word.encode() for word in words], np.array([2]))
    return np.asarray(tokens[bounds[1:] - 1])  # A pair's hash follows those of its words.


def hash_tags(keys: list[str]) -> Array:
    """One hash for each tag, in order."""
    tokens, _ = hash_bags([key.encode() for key in keys], _ONLY_TAGS)
    return tokens


def heaviest_words(text: bytes, count: int, fold: int, reading: tuple[Any, ...]) -> Iterator[tuple[str, float]]:
    """The words whose weights are largest in size, in that order. Numbers and signs are passed over.

    The two words of a pair share its weight. `reading` is the last arguments of `_weigh_words`.
    """
    size = _MAX_TOKENS_PER_BYTE * len(text)
    spans = np.empty((size, 2), np.int64)
    sums = np.empty(size)
    best = np.empty(count, np.int64)
    data = np.frombuffer(text + b"\0\0", np.uint8)
    seen = np.empty((table_size(size), 2), np.int64)
    found = _weigh_words(data, np.empty(size, np.uint32), seen, spans, sums, best, fold, *reading)
    for place in best.tolist()[:found]:
        yield text[spans.item(place, _START) : spans.item(place, _STOP)].decode(), sums.item(place)


@inline
def opposite(token: int) -> int:
    """From a tag's hash to that of lacking it, and back."""
    return token ^ _LOW_32_BITS


@inline
def _with_byte(state: int, byte: int) -> int:
    return ((state ^ byte) * _FNV_PRIME) & _LOW_32_BITS


@inline
def _kind_in_text(byte: int, next_byte: int, previous_kind: int) -> int:
    """For a byte of lower-case UTF-8."""
    if byte < 0x80:
        if _LETTERS[0] <= byte <= _LETTERS[1]:
            return _WORD
        return _NUMBER if _DIGITS[0] <= byte <= _DIGITS[1] else _GAP
    if byte < 0xC0:  # The rest of a character.
        return previous_kind
    if byte == 0xC2 or (byte == 0xE2 and next_byte == 0x80):  # Typographic punctuation.
        return _GAP
    if byte == 0xE2 or byte >= 0xF0:  # Stars, arrows and emoji.
        return _SYMBOL
    return _WORD


@kernel
def _hash_bags(
    data: Array, lengths: Array, paired_words: Array, special: Array, seen: Array, tokens: Array, bounds: Array
) -> Any:
    """Fills `tokens` and `bounds`, and counts the tokens. `seen` is working space."""
    start = 0
    for bag in range(len(lengths)):
        own = tokens[bounds[bag] :]
        place = bag % len(paired_words)
        if paired_words[place] == TAG_LIST:
            count = _hash_tag_list(data[start:], lengths[bag], own)
        else:
            count = _hash_text(data[start:], lengths[bag], paired_words[place], special, place, own, None)
        bounds[bag + 1] = bounds[bag] + _keep_distinct(own[:count], seen)
        start += lengths[bag]
    return bounds[-1]


@inline
def _hash_tag_list(text: Array, length: int, tokens: Array) -> int:
    """Writes the hashes of `text[:length]` to `tokens`, and counts them."""
    count = 0
    start = 0
    for stop in range(length + 1):
        if stop < length and text[stop] != _TAG_END_BYTE:
            continue
        is_absent = start < stop and text[start] == _ABSENT_BYTE
        if is_absent:
            start += 1
        if start < stop:
            tag = _FNV_OFFSET
            for index in range(start, stop):
                tag = _with_byte(tag, text[index])
            tokens[count] = opposite(tag) if is_absent else tag
            count += 1
        start = stop + 1
    return count


@inline
def _hash_text(
    text: Array, length: int, paired_words: int, special: Array, bag: int, tokens: Array, spans: Array | None
) -> int:
    """Writes the hashes of `text[:length]` to `tokens`, and counts them.

    `spans` is (tokens, 2), for where each word starts and stops. A pair follows its second word, and stops at 0.
    """
    count = 0
    start = 0
    words = 0
    word = _FNV_OFFSET
    previous_word = 0
    negated_words = 0  # Still to come.
    kind = _GAP
    for index in range(length + 1):
        byte = text[index]
        new_kind = _GAP if index == length else _kind_in_text(byte, text[index + 1], kind)
        if new_kind != kind:
            if kind != _GAP:
                special_kind = find(special, word, bag)
                if special_kind == _NEGATES:
                    negated_words = _MAX_NEGATED_WORDS
                elif special_kind == _ENDS_NEGATION:
                    negated_words = 0
                elif special_kind == EMPTY and negated_words > 0:
                    negated_words -= 1
                elif special_kind == EMPTY:
                    tokens[count] = word
                    if spans is not None:
                        spans[count, _START] = start
                        spans[count, _STOP] = index
                    count += 1
                    if 0 < words < paired_words:
                        tokens[count] = previous_word * _FNV_PRIME + word
                        if spans is not None:
                            spans[count, _START] = 0
                            spans[count, _STOP] = 0
                        count += 1
                    previous_word = word
                    words += 1
            word = _FNV_OFFSET
            kind = new_kind
            start = index
        # A comma ends a denial of ignored words alone, so that "no children, sea view" keeps its view.
        if negated_words > 0 and (byte in _SENTENCE_ENDS or (byte == _COMMA and negated_words == _MAX_NEGATED_WORDS)):
            negated_words = 0
        word = _with_byte(word, byte)
    return count


@inline
def _clear(space: Array, token_count: int) -> int:
    """Makes an empty hash table for so many tokens at the front of `space`, and counts its slots."""
    slots = 2
    while slots < min(_SLOTS_PER_TOKEN * token_count, len(space)):
        slots *= 2
    for slot in range(slots):
        space[slot, KEY] = EMPTY
    return slots


@inline
def _keep_distinct(tokens: Array, space: Array) -> int:
    """Moves the distinct tokens to the front, and counts them."""
    seen = space[: _clear(space, len(tokens))]
    count = 0
    for token in tokens:
        slot = slot_for(seen, np.int64(token))
        if seen[slot, KEY] == EMPTY:
            seen[slot, KEY] = token
            tokens[count] = token
            count += 1
    return count


@kernel
def _weigh_words(
    data: Array,
    tokens: Array,
    space: Array,
    spans: Array,
    sums: Array,
    best: Array,
    fold: int,
    paired_words: int,
    special: Array,
    bag: int,
    slot: int,
    table: Array,
    weights: Array,
) -> int:
    """Sums each word's weight at its first place among the tokens. Fills `best` with places, and counts them."""
    count = _hash_text(data, len(data) - 2, paired_words, special, bag, tokens, spans)
    seen = space[: _clear(space, count)]
    word = 0
    previous_word = 0
    for place in range(count):
        token = np.int64(tokens[place])
        own = slot_for(seen, token)
        weight = 0.0
        sums[place] = 0
        if seen[own, KEY] == EMPTY:  # A token counts once.
            seen[own, KEY] = token
            seen[own, VALUE] = place
            entry = find(table, token, slot)
            if entry != EMPTY:
                weight = weights[entry, fold]
        if spans[place, _STOP] > 0:
            previous_word = word
            word = seen[own, VALUE]
            sums[word] += weight
        else:
            sums[word] += weight / 2
            sums[previous_word] += weight / 2

    found = 0
    for place in range(count):
        start = spans[place, _START]
        is_word = _kind_in_text(data[start], data[start + 1], _GAP) == _WORD
        if sums[place] != 0 and is_word and spans[place, _STOP] - start >= _MIN_NAMED_BYTES:
            found = _insert_by_size(place, sums, best, found)
    return found


@inline
def _insert_by_size(place: int, sums: Array, best: Array, found: int) -> int:
    """Into the first `found` of `best`, which are in order. Returns how many it then holds."""
    rank = found
    while rank > 0 and abs(sums[place]) > abs(sums[best[rank - 1]]):
        if rank < len(best):
            best[rank] = best[rank - 1]
        rank -= 1
    if rank < len(best):
        best[rank] = place
    return min(found + 1, len(best))
