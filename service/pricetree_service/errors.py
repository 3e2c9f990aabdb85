"""The service's named errors. `api.problems` turns them into HTTP, and `cli` into an exit code."""

from pricetree_models.errors import PricetreeError


class NotFound(PricetreeError):
    """No such model, version, alias or key."""


class Conflict(PricetreeError):
    """The registry's state does not allow this."""


class Unavailable(PricetreeError):
    """The database cannot be reached or written to."""


class Unauthorized(PricetreeError):
    """The request needs a key."""


class Forbidden(PricetreeError):
    """The key does not allow this."""


class TooSlow(PricetreeError):
    """The request did not arrive in time."""


class TooLarge(PricetreeError):
    """The request is past a limit."""


class HeadTooLarge(PricetreeError):
    """The request's URL and headers are past their limit."""


class NoMetrics(PricetreeError):
    """This worker's metrics cannot be added to the others'."""


class Busy(PricetreeError):
    """The worker has no room for this request now."""


class NotReady(PricetreeError):
    """A live model cannot be served."""
