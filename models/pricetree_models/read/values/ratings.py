"""The scale of a file's review scores. Until 2021 the overall one was out of 100, and the others out of 10."""

from collections import Counter

from pricetree_models.schema.policy import OVERALL_RATING

TODAYS_SCALE = 5
OLD_PART_SCALE = 10
OLD_OVERALL_SCALE = 100

# A few high values are mistakes rather than a scale. They stay as they are, for the validator to refuse.
_MIN_HIGH_SHARE = 0.9
_MIN_HIGH_VALUES = 3


def rating_scales(scores: dict[str, Counter[float]]) -> dict[str, int]:
    """What each rating is out of, given how often each of its values occurs."""
    high = [name for name, counts in scores.items() if _is_mostly_over(counts, TODAYS_SCALE)]
    overall_is_old = OVERALL_RATING in high
    overall_is_given = _count_over(scores.get(OVERALL_RATING, Counter()), 0) > 0
    high_values = sum(_count_over(scores[name], 0) for name in high)
    if (overall_is_given and not overall_is_old) or high_values < _MIN_HIGH_VALUES:
        return dict.fromkeys(scores, TODAYS_SCALE)
    scales = {}
    for name, counts in scores.items():
        if _is_mostly_over(counts, OLD_PART_SCALE):
            scales[name] = OLD_OVERALL_SCALE
        elif overall_is_old or name in high:
            scales[name] = OLD_PART_SCALE
        else:
            scales[name] = TODAYS_SCALE
    return scales


def conversion_notes(scores: dict[str, Counter[float]], scales: dict[str, int]) -> list[str]:
    notes = []
    for scale in (OLD_OVERALL_SCALE, OLD_PART_SCALE):
        names = [name for name, counts in scores.items() if counts and scales[name] == scale]
        if names:
            notes.append(f"Read as out of {scale} and converted to 0 to {TODAYS_SCALE}: {', '.join(names)}.")
    return notes


def _is_mostly_over(counts: Counter[float], limit: float) -> bool:
    """Scores of 0 have no say, since they fit every scale."""
    return _count_over(counts, limit) > _MIN_HIGH_SHARE * _count_over(counts, 0)


def _count_over(counts: Counter[float], limit: float) -> int:
    return sum(count for value, count in counts.items() if value > limit)
