"""What a night's or a stay's status says of its price."""

import re
from contextlib import suppress
from enum import IntEnum
from typing import Any

from pricetree_models.read.values.cells import is_missing
from pricetree_models.schema.spelling import FLAGS, plain

STATUS_ROLES = ("available", "blocked", "booked", "cancelled", "status")
ROOM_COUNT = "room_count"


class Status(IntEnum):
    """Where a row's columns differ, the highest counts."""

    OPEN = 0
    UNAVAILABLE = 1
    """It may be booked or blocked: Inside Airbnb cannot tell."""
    BLOCKED = 2
    BOOKED = 3
    CANCELLED = 4
    NO_STAY = 5
    SEVERAL_ROOMS = 6
    UNREADABLE = 7


_CANCELLED = r"cancel|\bann?ul|\bstorn|avbok|отмен|取消"
# Searched for in this order. The stems serve several languages.
_WORDS = {
    Status.OPEN: r"^not[ _-]?cancel|free cancel|refundable",
    Status.NO_STAY: r"payout|adjust|resolution|refund|\bfees?\b|\btax|pass.through|co.host|misc.credit"
    r"|versement|\bajust|auszahlung",
    Status.CANCELLED: rf"{_CANCELLED}|no.?show|declin|denied|reject|refus|expir|\bvoid|delet"
    r"|[ie]nquir|^request|^quote|not possible",
    Status.UNAVAILABLE: r"unavailable|not.available|sold.out|^(?:in|non? )dispon",
    Status.BLOCKED: r"\bblo[cq]|owner|maintenance|^b$|\bferm|gesperrt",
    Status.BOOKED: r"^booked|^r$|^r[eé]serv|^occup|^confirm|^gebucht|^belegt",
}
_PATTERNS = [(re.compile(words), status) for status, words in _WORDS.items()]
_OPEN = re.compile(r"a|available|open|free|vacant|unbooked|not.booked|disponibi?le|libre|frei")
_IF_TRUE = {"blocked": Status.BLOCKED, "booked": Status.BOOKED, "cancelled": Status.CANCELLED}


def read_status(cell: Any, role: str, of_stays: bool) -> Status:
    """A gap says nothing against a row. Nor does an unknown word against a stay, as platforms have dozens."""
    status = Status.OPEN if is_missing(cell) else _status(plain(str(cell)), role, of_stays)
    return Status.OPEN if of_stays and status in (Status.BOOKED, Status.UNREADABLE) else status


def says_cancelled(text: str) -> bool:
    """Whether it starts with that word, as a status does and a remark seldom."""
    return re.match(_CANCELLED, plain(text)) is not None


def _status(text: str, role: str, of_stays: bool) -> Status:
    flag = FLAGS.get(text)
    with suppress(ValueError):
        if role == ROOM_COUNT:
            return Status.SEVERAL_ROOMS if float(text) > 1 else Status.OPEN
        flag = float(text) > 0  # A number counts the units.
    if flag is None and role in _IF_TRUE and text[:1].isdigit():  # The date on which it was.
        flag = True
    if text == "closed":  # A closed night is blocked, but a closed booking may be one that is over.
        return Status.OPEN if of_stays else Status.BLOCKED
    if flag is None:
        unknown = Status.OPEN if _OPEN.fullmatch(text) else Status.UNREADABLE
        return next((status for pattern, status in _PATTERNS if pattern.search(text)), unknown)
    if role in _IF_TRUE:
        return _IF_TRUE[role] if flag else Status.OPEN
    is_code = of_stays and role != "available"
    return Status.OPEN if flag or is_code else Status.UNAVAILABLE
