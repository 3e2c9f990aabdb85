"""Prometheus metrics. Labels are stored models, route templates and fixed codes, so callers cannot add any."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector

from pricetree_models.schema.columns import MISSING_CODE
from pricetree_models.score.prediction_columns import PredictionColumns
from pricetree_service.api.observability import metric_files
from pricetree_service.api.observability.logs import Log
from pricetree_service.errors import NoMetrics

_NO_SPACE = (
    "A worker found no space for its metrics in the temporary folder. It serves, but is not counted. "
    "Free some space or set TMPDIR, and restart the server."
)
_SECONDS_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_RATIO_BUCKETS = (0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 4)
_MAX_SAMPLED_ESTIMATES = 100  # Of one batch, evenly spaced, so that it does not swamp the single requests.


class Metrics:
    def __init__(self, log: Log) -> None:
        self._lacks_files = metric_files.is_shared() and not metric_files.reserve_files()
        if self._lacks_files:
            values.ValueClass = values.MutexValue  # Counts in memory, as a lone worker does.
            log.write("error", "metrics_unavailable", message=_NO_SPACE)
        self._registry = CollectorRegistry()
        labelled = self._labelled_metric
        self._requests = labelled(Counter, "requests", "Requests answered.", ["model", "route", "status"])
        self._errors = labelled(Counter, "errors", "Requests answered with 4xx or 5xx.", ["model", "route", "status"])
        self._request_seconds = labelled(
            Histogram, "request_seconds", "Time to answer.", ["model", "route"], buckets=_SECONDS_BUCKETS
        )
        self._warnings = labelled(Counter, "warnings", "Warnings in answers.", ["model", "route", "code"])
        self._refused_listings = labelled(Counter, "refused_listings", "Listings refused inside batches.", ["model"])
        self._estimate_ratio = labelled(
            Histogram, "estimate_ratio", "Estimates over the training median.", ["model"], buckets=_RATIO_BUCKETS
        )
        self.live_version = labelled(
            Gauge, "live_version", "The version that a bare name serves.", ["model"], multiprocess_mode="mostrecent"
        )
        self.live_age = labelled(
            Gauge, "live_age_seconds", "The age of the live prices.", ["model"], multiprocess_mode="mostrecent"
        )
        self.load_failures = labelled(Counter, "load_failures", "Versions that would not load.", ["model"])
        dropped_log_lines = Counter(
            "pricetree_dropped_log_lines", "Log lines that could not be written.", registry=self._registry
        )
        log.on_drop = dropped_log_lines.inc
        self.logged_predictions = Counter(
            "pricetree_logged_predictions", "Listings written to the prediction log.", registry=self._registry
        )
        self.dropped_predictions = Counter(
            "pricetree_dropped_predictions", "Listings that the prediction log lacks.", registry=self._registry
        )
        self.database_up = Gauge(
            "pricetree_database_up",
            "Whether the registry answers.",
            registry=self._registry,
            multiprocess_mode="mostrecent",
        )

    def count_request(self, model: str, route: str, status: int, seconds: float) -> None:
        self._requests(model, route, status).inc()
        self._request_seconds(model, route).observe(seconds)
        if status >= 400:
            self._errors(model, route, status).inc()

    def count_answers(
        self, model: str, route: str, training_median: float | None, answers: Sequence[Mapping[str, Any]]
    ) -> None:
        """Each is the JSON object for one listing."""
        estimate_ratio = self._estimate_ratio(model)
        stride = len(answers) // _MAX_SAMPLED_ESTIMATES + 1
        for answer in answers[::stride]:
            if training_median and (price := answer.get("price")):
                estimate_ratio.observe(price["estimate"] / training_median)
        for answer in answers:
            if "error" in answer:
                self._refused_listings(model).inc()
            elif answer["warnings"]:
                for warning in answer["warnings"]:
                    self._warnings(model, route, warning["code"]).inc()

    def count_columns(
        self, model: str, route: str, training_median: float | None, predictions: PredictionColumns
    ) -> None:
        """The same for answers that are held by column."""
        if predictions.errors:
            self._refused_listings(model).inc(len(predictions.errors))
        if training_median and predictions.scored.prices.shape[1]:
            estimate_ratio = self._estimate_ratio(model)
            sample = predictions.scored.estimates[:: len(predictions) // _MAX_SAMPLED_ESTIMATES + 1]
            for ratio in (sample[~np.isnan(sample)] / training_median).tolist():
                estimate_ratio.observe(ratio)
        warnings = predictions.warnings
        row_counts = np.bincount(warnings.codes[warnings.codes != MISSING_CODE], minlength=len(warnings.values))
        by_code: defaultdict[str, int] = defaultdict(int)
        for of_row, rows in zip(warnings.values, row_counts.tolist(), strict=True):
            for warning in of_row:
                by_code[warning["code"]] += rows
        for code, count in by_code.items():
            self._warnings(model, route, code).inc(count)

    def render(self) -> bytes:
        """In Prometheus's text format, summed over the workers."""
        if self._lacks_files:
            raise NoMetrics(_NO_SPACE)
        if not metric_files.is_shared():
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)
        return generate_latest(all_workers)

    def _labelled_metric(
        self, metric_class: Any, name: str, help_text: str, labels: list[str], **options: Any
    ) -> Callable[..., Any]:
        """A function from label values to their time series. It is cached: the look-up costs more than counting."""
        metric = metric_class(f"pricetree_{name}", help_text, labels, registry=self._registry, **options)
        return cache(metric.labels)
