"""What a server prints once it listens: where it is, and a request to try."""

import json
import shlex
from urllib.parse import quote

from pricetree_service.api.live_examples import short_example
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry


def welcome_message(registry: Registry, base_url: str, needs_key: bool, featured_model: str | None) -> str:
    """The request is for `featured_model` if that is live, and otherwise for the newest live version."""
    address = f"Serving at {base_url}/ with the API's docs at {base_url}/docs"
    live = [summary for summary in registry.versions.summaries() if LIVE in summary.aliases]
    if not live:
        return f"{address}\nNo model is live yet. One that you train is served at once."

    chosen = max(live, key=lambda summary: (summary.model == featured_model, summary.created_at))
    card = registry.versions.details(Ref(chosen.model, LIVE))
    curl = ["curl", "-s", f"{base_url}/v1/models/{quote(chosen.model)}/predict"]
    if needs_key:
        curl += ["-H", '"Authorization: Bearer $PRICETREE_KEY"']
    curl += ["-H", "'Content-Type: application/json'"]
    curl += ["-d", shlex.quote(json.dumps(short_example(card)))]
    return f"{address}\nTry:\n  {' '.join(curl)}"
