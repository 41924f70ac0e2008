"""The read loop: take a batch within the limits, handle it, commit it, report it, and wait out the interval."""
from __future__ import annotations

import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeVar

from .api import TIMEOUT_MS, Api, Json
from .link import Link, log

Record = TypeVar("Record")

# Between batches, the source gets a turn this often.
IDLE_STEP_S = 0.2


class Source(Protocol[Record]):
    """Shards of records. A record stays at the head of its shard until it is committed."""

    def lags(self) -> Mapping[str, int | None]:
        """The shards that this worker reads, each with its uncommitted records, or None if that is unknown."""

    def fetch(self, shares: Mapping[str, int], timeout_s: float) -> None:
        """Gets these many records of each shard ready, if it can in that time. Shards change only in here."""

    def read(self, shard: str, most: int) -> list[Record]:
        """The shard's oldest uncommitted records, of those that are ready."""

    def commit(self, counts: Mapping[str, int]) -> None:
        """Marks the oldest records of each shard as done."""

    def close(self) -> None:
        """Called once, when the loop ends."""


def consume(
    source: Source[Record],
    handler: Callable[[list[Record]], object],
    *,
    stream: str,
    group: str,
    url: str | None = None,
    region: str | None = None,
    worker: str | None = None,
    batch_interval_ms: float | None = None,
    start_rate: float = 10,
    timeout_ms: float = TIMEOUT_MS,
    stop: threading.Event | None = None,
) -> None:
    """Reads `source` as fast as `handler` can take it, until `stop` is set, or else until SIGINT or SIGTERM.

    If the handler raises, it gets the same records again. A mistake in the set-up raises HeadgateError or ValueError.
    """
    with ExitStack() as cleanup:
        cleanup.callback(source.close)
        if not (start_rate >= 0 and timeout_ms >= 1 and (batch_interval_ms is None or batch_interval_ms >= 1)):
            raise ValueError("start_rate must be at least 0, and timeout_ms and batch_interval_ms at least 1.")
        stop = stop or cleanup.enter_context(_stop_on_signals())
        worker = worker or f"{socket.gethostname()[:64]}-{secrets.token_hex(4)}"
        link = Link(Api(stream, group, url, region, timeout_ms), worker, batch_interval_ms, start_rate)
        link.start(_report(source, {}, 0))
        cleanup.callback(link.close)

        while not stop.is_set():
            shares = link.next_shares(source.lags())
            began_at = time.monotonic()
            source.fetch(shares, link.interval_s / 2)
            fetch_ms = _ms_since(began_at)
            report = _handle_batch(source, handler, shares)
            link.report({**report, "fetchMs": fetch_ms})
            next_at = link.next_start(began_at, "failed" in report)
            while not stop.is_set() and (left_s := next_at - time.monotonic()) > 0:
                time.sleep(min(left_s, IDLE_STEP_S))
                if left_s > IDLE_STEP_S:
                    source.fetch(shares, 0)


def _handle_batch(source: Source[Record], handler: Callable[[list[Record]], object], shares: Mapping[str, int]) -> Json:
    """Returns the batch's report."""
    pages = {shard: page for shard in source.lags() if (page := source.read(shard, shares.get(shard, 0)))}
    counts = {shard: len(page) for shard, page in pages.items()}
    if not pages:
        return _report(source, counts, 0)
    began_at = time.monotonic()
    try:
        handler([record for page in pages.values() for record in page])
    except Exception:
        log.exception("The handler failed, and will get these records again.")
        return {**_report(source, counts, _ms_since(began_at)), "failed": True}
    handled_at = time.monotonic()
    source.commit(counts)
    checkpoint_ms, processing_ms = _ms_since(handled_at), _ms_since(began_at)
    return {**_report(source, counts, processing_ms), "checkpointMs": checkpoint_ms}


def _report(source: Source[Record], counts: Mapping[str, int], processing_ms: int) -> Json:
    shards = {shard: {"records": counts.get(shard, 0), "lagRecords": lag} for shard, lag in source.lags().items()}
    return {"records": sum(counts.values()), "processingMs": processing_ms, "shards": shards}


def _ms_since(start: float) -> int:
    """At least 1, since the service takes a time of zero for one that was not measured."""
    return max(1, round((time.monotonic() - start) * 1000))


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    if threading.current_thread() is not threading.main_thread():
        raise ValueError("Only the main thread gets signals. On another thread, give consume a stop event.")
    stop = threading.Event()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        stop.set()
        # A second signal then ends a handler that is stuck.
        restore()

    for number in before:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
