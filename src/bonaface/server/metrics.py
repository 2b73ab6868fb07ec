"""Prometheus metrics. They hold counts and times, and nothing of any one person."""

import time
from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SCORES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ours: dict[str, Any] = {"namespace": "bonaface", "registry": self.registry}
        self.requests = Counter("requests", "Requests answered.", ["route", "status"], **ours)
        self.seconds = Histogram("request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **ours)
        self.outcomes = Counter("outcomes", "Results given.", ["verb", "outcome"], **ours)
        self.scores = Histogram("scores", "Scores, to notice drift.", ["finding"], buckets=_SCORES, **ours)
        self.jobs = Gauge("jobs", "Checks that run or wait for a worker.", **ours)
        self.open_cases = Gauge("open_cases", "Cases that wait for an officer.", **ours)
        self.webhooks = Gauge("waiting_webhooks", "Webhooks that have not been acknowledged.", **ours)

    def count_result(self, verb: str, result: Mapping[str, Any]) -> None:
        self.outcomes.labels(verb, result["outcome"]).inc()
        for name, part in result.items():
            if isinstance(part, Mapping) and part.get("score") is not None:
                self.scores.labels(name).observe(part["score"])


class Measured:
    """ASGI middleware that counts requests by their route's pattern, of which there are few."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_status)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, str(status)).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
