"""What the terminal shows of a version's prices by date."""

from typing import TYPE_CHECKING

from pricetree_service.calendar_wording import SCORE_COLUMNS, change, event_dates, overview, score_rows
from pricetree_service.cli import render
from pricetree_service.cli.terminal import table

if TYPE_CHECKING:
    from pricetree_models.store.card import Card


def calendar_sections(card: "Card") -> list[str]:
    """None for a version without dated prices."""
    calendar = card.calendar
    if calendar is None:
        return []
    lines = [f"Calendar: {render.read_report(calendar.data)}", overview(calendar)]
    if calendar.weekdays:
        weekdays = (f"{name} {change(factor)}" for name, factor in calendar.weekdays.items())
        lines.append(f"Weekdays: {', '.join(weekdays)}.")
    if calendar.events:
        events = (f"{event_dates(event)} {change(event.factor)}" for event in calendar.events)
        lines.append(f"Events: {'; '.join(events)}.")
    return ["\n".join(lines), table(SCORE_COLUMNS, score_rows(calendar.evaluation))]
