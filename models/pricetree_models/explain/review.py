"""An asking price held against the estimate: how far off it is, and why, in words for the host."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.encode.batch import label_code
from pricetree_models.encode.hash_table import salts_of
from pricetree_models.encode.hosts import HOST_SLOT, ID_SLOT
from pricetree_models.errors import BadListing, BadOption, Fault
from pricetree_models.schema.fields import Listing, Role
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import AnswerWarning, Price, answer
from pricetree_models.score.predictions import Priced
from pricetree_models.store.card import Card
from pricetree_models.store.version import Version
from pricetree_models.wording import amount, percent

Verdict = Literal["under", "fair", "over"]
LOOKS_FAIRER = "may_look_fairer"

_SHARE_DECIMALS = 4
_PERCENTILE_DECIMALS = 1
_CENT_DECIMALS = 2
_MIN_STEPS = 10  # The range and the estimate each span at least so many of the last digit shown.
_MIN_GAP_SHARE = 0.005  # A smaller one would read as 0%.
_TIMES_FROM = 2  # "3.4 times" is easier to take in than "240% above".
_ABOUT_THE_SAME = "about the same as"
_PLACES: dict[Verdict, str] = {"under": "and below", "fair": "and within", "over": "and above"}
_MIN_ROWS_OF_A_KIND = 20  # With fewer hotel rooms, say, little is known of what they ask.
_BEYOND_TRAINING = ("outside_training", "far_from_listings")
_ROLES_BY_SALT: dict[int, Role] = {HOST_SLOT: "host", ID_SLOT: "id"}


@answer
class Judgement(TypedDict):
    asking_price: float
    """The request's `price`, as it was read."""
    gap: float
    """The asking price less the estimate."""
    gap_share: float | None
    """The gap as a share of the estimate. Null for a target that need not be positive."""
    percentile: float
    """From 0 to 100: so many in a hundred of such listings ask less."""
    verdict: Verdict
    """Where the asking price lies against the range from `low` to `high`, ends included."""
    reasons: str
    """The verdict and the main reasons for the estimate, for sending to the host."""


def require_price_model(card: Card) -> None:
    if "price" not in card.algorithms:
        name = card.fields.target.name
        raise BadOption(f"This model predicts the label {name}, so it has no price to review. Use predict or evaluate.")


class Reviewer:
    def __init__(self, version: Version) -> None:
        require_price_model(version.card)
        schema = version.card.fields
        self._card = version.card
        self._target = version.predictor.target
        self._ranges = version.predictor.ranges
        self._keeps_hosts_out = version.predictor.keeps_hosts_out
        # The price is the only field of this schema, so that it is read as any other number is.
        self._price_validator = Validator(replace(schema, fields=(schema.target,), columns={}))
        salts = np.unique(salts_of(version.encoder.hosts.keys)).tolist()
        self._recognised_by = [schema.roles[role].name for salt, role in _ROLES_BY_SALT.items() if salt in salts]
        self._max_usual_estimate = version.insights.max_usual_estimate
        self._kind = schema.policy.typical_by
        self._rare_kinds = _rare_labels(version, self._kind) if self._kind else set()

    def read_price(self, raw: Any) -> float:
        """Raises BadListing."""
        name = self._card.fields.target.name
        price: float | None = self._price_validator.check({name: raw}).get(name)
        if price is None:
            raise BadListing(Fault(name, "missing_price", f"{name} is missing, so there is nothing to review."))
        if self._target.log and price <= 0:
            raise BadListing(Fault.about(name, "invalid_value", f"{name} must be above 0, not {price:g}.", raw))
        return price

    def _looks_fairer(self, given: Listing) -> list[AnswerWarning]:
        """Goes by which ids are given, not by whether they are known, which would tell who was in training."""
        noun = self._card.fields.policy.row_noun
        finding = f"{noun}s that this version has learnt from will look fairer than they are"
        if not self._recognised_by:
            message = f"{finding.capitalize()}: its file had no ids to know them by."
        elif not self._keeps_hosts_out:
            message = f"{finding.capitalize()}: it knows their own prices."
            message += " A new version of the default model, given ids, avoids that."
        elif given.keys().isdisjoint(self._recognised_by):
            message = f"Without {' or '.join(map(self._card.fields.title, self._recognised_by))}, {finding}."
        else:
            return []
        return [{"field": "id", "code": LOOKS_FAIRER, "message": message}]

    def _thin_evidence(self, listing: Priced, price: Price) -> list[AnswerWarning]:
        if self._kind and listing.given.get(self._kind) in self._rare_kinds:
            field = self._kind
        elif self._max_usual_estimate is None or price["estimate"] > self._max_usual_estimate:
            field = self._card.fields.target.name
        elif beyond := [one for one in listing.prediction["warnings"] if one["code"] in _BEYOND_TRAINING]:
            field = beyond[0]["field"]
        else:
            return []
        message = f"Few {self._card.fields.policy.row_noun}s here are like this one, so the estimate is a rough guide."
        return [{"field": field, "code": "thin_evidence", "message": message}]

    def judge(self, listing: Priced, asked: float, reasons: str) -> tuple[Judgement, list[AnswerWarning]]:
        """With the review's own warnings. `reasons` are those of the explanation."""
        price = listing.prediction["price"]
        assert price is not None
        gap = asked - price["estimate"]
        gap_share = gap / price["estimate"] if self._target.log else None
        verdict = _verdict(asked, price["low"], price["high"])
        text = self._comparison(asked, price, _gap_in_words(gap, gap_share), verdict)
        noun = self._card.fields.policy.row_noun
        thin_evidence = self._thin_evidence(listing, price)
        if thin_evidence:
            text += f" {thin_evidence[0]['message']}"
        elif verdict != "fair" and gap_share is not None and not 1 / _TIMES_FROM < 1 + gap_share < _TIMES_FROM:
            text += f" So large a gap may mean that the estimate misses something about this {noun}."
        if reasons:
            text += f" Compared with a typical {noun}, the estimate is {reasons}."
        judgement: Judgement = {
            "asking_price": asked,
            "gap": round(gap, self._target.decimals),
            "gap_share": None if gap_share is None else round(gap_share, _SHARE_DECIMALS),
            "percentile": round(self._percentile(listing, asked), _PERCENTILE_DECIMALS),
            "verdict": verdict,
            "reasons": text,
        }
        return judgement, thin_evidence + self._looks_fairer(listing.given)

    def _percentile(self, listing: Priced, asked: float) -> float:
        scored = listing.scored_batch.scored
        assert self._ranges is not None
        assert scored.centres is not None
        assert scored.log_spreads is not None
        centre = scored.centres.item(listing.row)
        return self._ranges.percentile_of(asked, centre, scored.log_spreads.item(listing.row), self._target)

    def _comparison(self, asked: float, price: Price, gap: str, verdict: Verdict) -> str:
        schema = self._card.fields
        currency = price["currency"]
        style = f",.{self._decimals_to_show(asked, price, verdict)}f"
        unit = f" {currency}" if currency else ""
        shown_price = format(asked, style) + unit
        shown_estimate = format(price["estimate"], style) + unit
        opening = schema.policy.review_sentence.format(
            target=schema.target.name.replace("_", " "),
            asked=shown_price,
            gap=_ABOUT_THE_SAME if shown_price == shown_estimate else gap,
            estimate=shown_estimate,
            verdict=_PLACES[verdict],
        )
        return f"{opening} of {price['low']:{style}} to {price['high']:{style}}{unit}."

    def _decimals_to_show(self, asked: float, price: Price, verdict: Verdict) -> int:
        """As few as keep the words true of the figures: "120 is below 120 to 180" would look wrong."""
        most = max(self._target.decimals, 0)
        smallest = min(price["high"] - price["low"], abs(price["estimate"]))
        for decimals in range(0, most, _CENT_DECIMALS):
            digits = decimals or None  # Rounding to a whole number is several times as fast so.
            shown_verdict = _verdict(asked, round(price["low"], digits), round(price["high"], digits))
            is_fine_enough = smallest * 10**decimals >= _MIN_STEPS
            if is_fine_enough and round(asked, digits) == asked and shown_verdict == verdict:
                return decimals
        return most


def _rare_labels(version: Version, name: str) -> set[str]:
    """Among a field's fixed choices. Those that training never saw are rare too."""
    profile = version.insights.profiles.get(name)
    if profile is None:
        return set()
    field = version.card.fields.by_name[name]
    shares = dict(zip(profile.edges, profile.shares, strict=False))
    min_share = _MIN_ROWS_OF_A_KIND / version.card.data.rows_used
    return {label for label in field.choices if shares.get(label_code(field)(label), 0) < min_share}


def _verdict(asked: float, low: float, high: float) -> Verdict:
    if asked < low:
        return "under"
    if asked > high:
        return "over"
    return "fair"


def _gap_in_words(gap: float, gap_share: float | None) -> str:
    direction = "above" if gap > 0 else "below"
    if gap_share is None:
        return f"{amount(abs(gap))} {direction}"
    if abs(gap_share) <= _MIN_GAP_SHARE:
        return _ABOUT_THE_SAME
    if 1 + gap_share >= _TIMES_FROM:
        return f"{1 + gap_share:,.1f} times"
    return f"{percent(abs(gap_share), 0)} {direction}"
