"""What a version that was trained with dated prices says about them."""

from datetime import date

from pricetree_models.read.read_report import ReadReport
from pricetree_models.record import Record


class Event(Record):
    """Nights that are dearer than their season and their weekdays explain."""

    first_date: date
    """Its first night."""
    last_date: date
    """Its last night."""
    factor: float
    """On its dearest night, for the market's average listing."""
    keeps_its_date: bool
    """Whether it falls on the same dates in other years. Otherwise it keeps its weekdays."""
    follows_easter: bool = False
    """Whether it moves with Easter, as carnival does."""


class NightScores(Record):
    """On hosts that were held out, placeholder prices included. A "flat" figure is that of one price all year."""

    nights: int
    """How many prices were scored."""
    rmse: float
    """Of a night's log price, given the listing's own typical night."""
    flat_rmse: float
    """The same for a flat price."""
    index_error: float
    """The standard deviation, over dates, of the listings' mean error in log price."""
    flat_index_error: float
    """The same for a flat price."""
    peak_bias: float
    """From the fields alone, on the dearest 5% of dates: -0.03 means underpriced by 3%."""
    flat_peak_bias: float
    """The same for a flat price."""
    coverage: float
    """The share of nights within the 80% range, from the fields alone."""
    peak_coverage: float
    """The same on the dearest dates."""
    coverage_with_base_price: float
    """The share of nights within the 80% range, given the listing's own typical night."""
    peak_coverage_with_base_price: float
    """The same on the dearest dates."""


class CalendarCard(Record):
    first_date: date
    """The first with prices from enough hosts. Earlier dates repeat the year."""
    last_date: date
    """The last such date. Later dates repeat the year."""
    nightly: bool
    """False where the prices were weeks apart, and so give a season but no weekdays or events."""
    listings: int
    """How many shaped the curves."""
    differs_by_home: bool
    """Whether curves differ by kind of home and place. They do where hosts that were held out gain by it."""
    weekdays: dict[str, float]
    """Each one's factor, averaged over the listings and the dates."""
    events: list[Event]
    """The largest, in the order of their dates."""
    data: ReadReport
    """What became of the calendar's rows."""
    evaluation: NightScores
    """How well nights are priced."""
