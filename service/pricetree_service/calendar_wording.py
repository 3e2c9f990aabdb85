"""A version's prices by date in words and rows, for the terminal and the report alike."""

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
    return f"{effects} were learnt from {card.listings:,} listings, from {card.first_date} to {card.last_date}. {homes}"


def event_dates(event: "Event") -> str:
    return str(event.first_date) if event.first_date == event.last_date else f"{event.first_date} to {event.last_date}"


def change(factor: float) -> str:
    """Such as `+12%`."""
    return f"{round(100 * (factor - 1)):+d}%"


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
