"""Prometheus metrics. Labels are stored models, route templates and fixed codes, so callers cannot add any."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_OBSERVED = 100  # Estimates of one batch, evenly spaced, so that a catalogue does not swamp the single requests.
_RATIOS = (0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 4)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()

        def metric(kind: Any, name: str, text: str, *labels: str, **more: Any) -> Callable[..., Any]:
            # Looking a label set up costs more than counting, so each is looked up once.
            return cache(kind(f"pricetree_{name}", text, labels, registry=self._registry, **more).labels)

        self._requests = metric(Counter, "requests", "Requests answered.", "model", "route", "status")
        self._errors = metric(Counter, "errors", "Requests answered with 4xx or 5xx.", "model", "route", "status")
        self._seconds = metric(Histogram, "request_seconds", "Time to answer.", "model", "route", buckets=_SECONDS)
        self._warnings = metric(Counter, "warnings", "Warnings in answers.", "model", "route", "code")
        self._refused = metric(Counter, "refused_listings", "Listings refused inside batches.", "model")
        self._estimates = metric(
            Histogram, "estimate_ratio", "Estimates over the training median.", "model", buckets=_RATIOS
        )
        self.live_version = metric(
            Gauge, "live_version", "The version that a bare name serves.", "model", multiprocess_mode="mostrecent"
        )
        self.load_failures = metric(Counter, "load_failures", "Versions that would not load.", "model")
        self.database_up = Gauge(
            "pricetree_database_up",
            "Whether the registry answers.",
            registry=self._registry,
            multiprocess_mode="mostrecent",
        )

    def request(self, model: str, route: str, status: int, seconds: float) -> None:
        self._requests(model, route, status).inc()
        self._seconds(model, route).observe(seconds)
        if status >= 400:
            self._errors(model, route, status).inc()

    def answers(self, model: str, route: str, median: float | None, answers: Sequence[Any]) -> None:
        observe, every = self._estimates(model).observe, len(answers) // _OBSERVED + 1
        for place, answer in enumerate(answers):
            if "error" in answer:
                self._refused(model).inc()
                continue
            if median and not place % every and (price := answer.get("price")):
                observe(price["estimate"] / median)
            for warning in answer["warnings"]:
                self._warnings(model, route, warning["code"]).inc()

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        MultiProcessCollector(everyone := CollectorRegistry())
        return generate_latest(everyone)
