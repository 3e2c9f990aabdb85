"""Whether the registry's database answers."""

import time

from pricetree_service.api.logs import Log
from pricetree_service.errors import Unavailable

SILENT_SECONDS = 10  # The registry's own deadlines should end any wait sooner. If not, this counts as down.


class DatabaseHealth:
    """Follows the outcome of a regular query, and logs each change between failing and succeeding."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._failing = False
        self._last_success = time.monotonic()

    @property
    def is_up(self) -> bool:
        return not self._failing and time.monotonic() - self._last_success < SILENT_SECONDS

    def require_up(self) -> None:
        if not self.is_up:
            raise Unavailable("The registry does not answer.")

    def record_success(self) -> None:
        if self._failing:
            self._log.write("info", "database_up")
        self._last_success = time.monotonic()
        self._failing = False

    def record_stall(self, message: str) -> None:
        """One connection hung and was replaced. Whether the database is down is for the next attempt to show."""
        self._log.write("error", "database_stalled", message=message)

    def record_failure(self, error: Unavailable) -> None:
        if not self._failing:
            self._log.write("error", "database_down", message=str(error))
        self._failing = True
