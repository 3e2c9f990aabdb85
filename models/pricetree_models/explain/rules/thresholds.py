"""From a tree's threshold, which is a float32 that lies between values, to bounds that a person would name."""

import math
from typing import NamedTuple

import numpy as np

_FLOAT64_DIGITS = 17  # Enough to write any float exactly.
_CLEAN_DIGITS = 15  # Fewer drop the noise of arithmetic, as in 0.30000000000000004.
_NEAR_ZERO = 1e-30  # "Below 0" is stored as "at most the float just under 0", which should read as 0 again.


class Bound(NamedTuple):
    number: float
    inclusive: bool


class Cut(NamedTuple):
    """Ways to state each side of a threshold, the most natural first."""

    upper: tuple[Bound, ...]
    """For the values that go left."""
    lower: tuple[Bound, ...]
    """For those that go right."""


class Threshold(NamedTuple):
    encoded: float
    offset: float
    """What the encoder takes off a value."""

    def sends_left(self, value: float) -> bool:
        return float(np.float32(value - self.offset)) <= self.encoded

    def exact(self) -> Cut:
        """At the shortest number that separates values as the threshold does, but for float32's last digit."""
        number = self._shortest_near()
        goes_left = self.sends_left(number)
        return Cut(upper=(Bound(number, inclusive=goes_left),), lower=(Bound(number, inclusive=not goes_left),))

    def between_multiples(self, step: float) -> Cut:
        """For values that come in steps: "at most 1" and "at least 1.5". A stray 1.2 is still "below 1.5"."""
        neighbours = self._neighbours(step)
        if not neighbours:
            return self.exact()
        left, right = neighbours
        return Cut(
            upper=(Bound(left, inclusive=True), Bound(right, inclusive=False)),
            lower=(Bound(right, inclusive=True), Bound(left, inclusive=False)),
        )

    def rounded_outwards(self, step: float, inclusive: bool) -> Cut:
        """Coarse, and still true of every value. The two sides overlap by a step."""
        neighbours = self._neighbours(step)
        if not neighbours:
            return self.exact()
        left, right = neighbours
        return Cut(upper=(Bound(right, inclusive),), lower=(Bound(left, inclusive),))

    def is_multiple(self, step: float) -> bool:
        number = self._shortest_near()
        return _clean(round(number / step) * step) == number

    def _neighbours(self, step: float) -> tuple[float, float] | None:
        """The last multiple that goes left and the first that goes right. None where a float32 is too coarse."""
        nearest = round((self.encoded + self.offset) / step)
        for count in (nearest - 1, nearest):
            left = _clean(count * step)
            right = _clean((count + 1) * step)
            if self.sends_left(left) and not self.sends_left(right):
                return left, right
        return None

    def _shortest_near(self) -> float:
        """The number with the fewest digits within two float32 steps."""
        tolerance = 2 * abs(float(np.spacing(np.float32(self.encoded))))
        for digits in range(1, _FLOAT64_DIGITS + 1):
            number = float(f"{self.encoded:.{digits}g}")
            if abs(number - self.encoded) <= tolerance:
                break
        if abs(number) < _NEAR_ZERO:
            number = 0.0
        return _clean(number + self.offset)


def _clean(number: float) -> float:
    return float(f"{number:z.{_CLEAN_DIGITS}g}")


class Interval(NamedTuple):
    lower: Bound | None
    upper: Bound | None

    @staticmethod
    def stating(lowers: tuple[Bound, ...], uppers: tuple[Bound, ...], value: float | None) -> "Interval":
        """The most natural of the bounds. With a `value`, only those that are true of it, or else the value itself."""
        if value is not None:
            own = Bound(value, inclusive=True)
            if lowers:
                lowers = (*(bound for bound in lowers if Interval(bound, None).holds(value)), own)
            if uppers:
                uppers = (*(bound for bound in uppers if Interval(None, bound).holds(value)), own)
        if lowers and uppers and lowers[0].number > uppers[0].number:  # No usual value lies between the two.
            return Interval(lowers[-1], uppers[-1])
        return Interval(lowers[0] if lowers else None, uppers[0] if uppers else None)

    def holds(self, value: float) -> bool:
        low, includes_low = self.lower or (-math.inf, True)
        high, includes_high = self.upper or (math.inf, True)
        is_above = value >= low if includes_low else value > low
        is_below = value <= high if includes_high else value < high
        return is_above and is_below


EVERYTHING = Interval(None, None)
