"""Sends a worker's reports on a thread of its own, so that reading never waits for the service."""
from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Mapping

from .api import Api, HeadgateError, Json
from .limits import LEAST_OPEN_BATCH, Fallback, granted_shares, is_news, next_slot_time

log = logging.getLogger("headgate")

DEFAULT_INTERVAL_MS = 1000
# In an outage the oldest reports are dropped, so that the request which ends it stays small.
MAX_HELD_REPORTS = 100
MAX_HELD_SHARD_ROWS = 4000


class Reporter:
    def __init__(
        self, api: Api, worker: str, batch_interval_ms: float | None, start_rate: float, mode: str | None
    ) -> None:
        self._mode = mode
        interval_ms = batch_interval_ms or DEFAULT_INTERVAL_MS
        self._api, self._worker, self._own_interval_ms = api, worker, batch_interval_ms
        self._fallback = Fallback()
        self._sender = threading.Thread(target=self._send_when_due, name="headgate-reporter", daemon=True)
        self._stamp = 0
        # This guards all that follows it.
        self._changed = threading.Condition()
        self._limits: Json = {
            "batchIntervalMs": interval_ms,
            "fallbackRate": 1000 * LEAST_OPEN_BATCH / interval_ms if mode else start_rate,
            "mode": mode or "enforce",
            "validForMs": 0,
            "shards": {},
        }
        self._asked_at = time.monotonic()
        self._slot_at: float | None = None
        self._source_fault: str | None = None
        self._held: list[Json] = []
        self._is_due = self._is_sending = self._is_failing = self._is_closing = False

    @property
    def interval_s(self) -> float:
        return float(self._limits["batchIntervalMs"] / 1000)

    def start(self, heartbeat: Json) -> None:
        """Sends the first report, and raises if the answer shows a mistake in the set-up."""
        self.report(heartbeat)
        error = self._send(started=True)
        if error and not error.is_outage:
            raise error
        self._sender.start()

    def next_shares(self, lags: Mapping[str, int | None]) -> dict[str, int]:
        """What each shard may give to the next batch."""
        with self._changed:
            # After a late batch the next one starts at once. A short wait keeps it from being just as large.
            self._changed.wait_for(self._is_settled, timeout=self.interval_s / 10)
            if self._limits_age_ms() < self._limits["validForMs"]:
                return granted_shares(self._limits)
            return self._fallback.next_shares(self._limits, lags)

    def next_start(self, began_at: float, has_failed: bool) -> float:
        """When to begin the batch after one that began at `began_at`."""
        # Workers that have failed together must not all try again together.
        if has_failed:
            return began_at + self.interval_s * random.uniform(1, 1.5)
        due_at, slot_at = began_at + self.interval_s, self._slot_at
        return due_at if slot_at is None else next_slot_time(slot_at, due_at, self.interval_s)

    def report(self, report: Json, source_fault: str | None = None) -> None:
        """Holds the report for as long as the limits allow."""
        # Always later than the last, since the service takes a report with the same time for a repeat.
        self._stamp = max(self._stamp + 1, int(time.time() * 1000))
        room = min(MAX_HELD_REPORTS, 1 + MAX_HELD_SHARD_ROWS // max(1, len(report["shards"])))
        with self._changed:
            self._source_fault = source_fault
            self._fallback.learn(self._limits, report)
            self._held = [*self._held, {**report, "completedAt": self._stamp}][-room:]
            self._is_due |= (
                is_news(self._limits, report)
                or report["shards"].keys() != self._limits["shards"].keys()
                or self._limits_age_ms() >= self._limits["hold"]["forMs"]
                or len(self._held) >= min(room, self._limits["hold"]["maxReports"])
                or self._is_failing
            )
            self._changed.notify_all()

    def close(self, *, is_done: bool) -> None:
        """Sends what is held, and frees the worker's share. If that fails, the share's lease runs out."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
        self._sender.join()
        if self._held and not self._is_failing:
            self._send()
        try:
            self._api.call("DELETE", "workers", query={"worker": self._worker, **({"done": "true"} if is_done else {})})
        except HeadgateError as error:
            log.warning("%s", error)

    def _limits_age_ms(self) -> float:
        return (time.monotonic() - self._asked_at) * 1000

    def _is_settled(self) -> bool:
        return self._is_failing or not (self._is_due or self._is_sending)

    def _send_when_due(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closing or (self._is_due and self._held))
                if self._is_closing:
                    return
            self._send()

    def _send(self, *, started: bool = False) -> HeadgateError | None:
        """Posts all that is held. After an outage it stays held, and goes with the next report."""
        with self._changed:
            *earlier, last = self._held
            self._is_due, self._is_sending = False, True
        sent_at, limits, failure = time.monotonic(), None, None
        try:
            limits = self._post({**last, "earlier": earlier, "started": started, "elastic": True})
        except HeadgateError as error:
            failure = error
        if bool(failure) != self._is_failing:
            log.warning("%s", failure or "Headgate answers again.")
        with self._changed:
            if limits:
                self._limits, self._asked_at, self._fallback = limits, sent_at, Fallback()
                self._slot_at = time.monotonic() + limits["startInMs"] / 1000 if "startInMs" in limits else None
            if not (failure and failure.is_outage):
                self._held = [report for report in self._held if report["completedAt"] > last["completedAt"]]
            self._is_sending, self._is_failing = False, bool(failure)
            self._changed.notify_all()
        return failure

    def _post(self, report: Json) -> Json:
        own = {
            "worker": self._worker,
            "batchIntervalMs": self._own_interval_ms,
            "mode": self._mode,
            "cursor": self._limits.get("cursor"),
            "sourceFault": self._source_fault,
        }
        try:
            limits = self._api.call("POST", "reports", {**report, **{name: own[name] for name in own if own[name]}})
        except HeadgateError as error:
            if error.status != 400 or self._own_interval_ms or "batchIntervalMs" not in str(error):
                raise
            # The policy has no interval either.
            self._own_interval_ms = self._limits["batchIntervalMs"]
            return self._post(report)
        if not isinstance(limits, dict) or "maxRecords" not in limits:
            raise HeadgateError("Headgate's answer holds no limits. Is the URL right?", is_outage=False)
        return limits
