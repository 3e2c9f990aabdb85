"""A version's prices by date in words and rows, for the terminal and the report alike."""

from datetime import date
from typing import TYPE_CHECKING

from pricetree_models.wording import figure, percent

if TYPE_CHECKING:
    from pricetree_models.store.calendar_card import CalendarCard, Event, NightScores

SCORE_COLUMNS = ("On unseen hosts", "By date", "One flat price")


def overview(card: "CalendarCard") -> str:
    effects = "Seasons, weekdays and events" if card.nightly else "Seasons, but no weekdays or events,"
    if card.differs_by_home:
        homes = "They differ by kind of home and place."
    else:
        homes = "They are the same for every home, as unseen hosts gained nothing from curves of their own."
    dates = f"{_in_words(card.first_date)} to {_in_words(card.last_date)}"
    return f"{effects} were learnt from {card.listings:,} listings' prices for {dates}. {homes}"


def event_dates(event: "Event") -> str:
    """Such as `13 to 15 May 2027`."""
    first = event.first_date
    last = event.last_date
    if first == last:
        return _in_words(last)
    if first.year != last.year:
        return f"{_in_words(first)} to {_in_words(last)}"
    start = str(first.day) if first.month == last.month else f"{first.day} {first:%b}"
    return f"{start} to {_in_words(last)}"


def _in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def change(factor: float) -> str:
    """Such as `+12%`."""
    return f"{factor - 1:+z.0%}"


def score_rows(scores: "NightScores") -> list[list[str]]:
    """Under SCORE_COLUMNS."""
    return [
        ["RMSE of log price, given the typical night", figure(scores.rmse), figure(scores.flat_rmse)],
        ["Index error, in log price", figure(scores.index_error), figure(scores.flat_index_error)],
        ["Bias on peak nights, from the fields", percent(scores.peak_bias), percent(scores.flat_peak_bias)],
        ["Nights in the 80% range", percent(scores.coverage), ""],
        ["Peak nights in it", percent(scores.peak_coverage), ""],
        ["Nights in it, given the typical night", percent(scores.coverage_with_base_price), ""],
        ["Peak nights in it, given the typical night", percent(scores.peak_coverage_with_base_price), ""],
    ]
