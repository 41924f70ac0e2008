"""The read loop: take a batch within the limits, handle it, commit it, report it, and wait out the interval."""
from __future__ import annotations

import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Literal

from .api import TIMEOUT_MS, Api, Json
from .handling import Batch, Handling, ms_since
from .reporter import Reporter
from .source import Record, Source

# A fetch that is still short of its shares ends after this part of the interval.
FETCH_SHARE = 0.9
# Between batches, the source gets a turn this often.
IDLE_STEP_S = 0.2
# It matches shared/contract/source-fault.ts.
MAX_FAULT_LENGTH = 300


def consume(
    source: Source[Record],
    handler: Callable[[list[Record]], object],
    *,
    stream: str,
    group: str,
    is_permanent: Callable[[Exception], bool] | None = None,
    dead_letter: Callable[[Record, Exception], object] | None = None,
    url: str | None = None,
    region: str | None = None,
    worker: str | None = None,
    batch_interval_ms: float | None = None,
    start_rate: float = 10,
    mode: Literal["observe"] | None = None,
    timeout_ms: float = TIMEOUT_MS,
    stop: threading.Event | None = None,
) -> None:
    """Reads `source` as fast as `handler` can take it, until `stop` is set, or else until SIGINT or SIGTERM.

    If the handler raises, it gets the same records again. A record whose error `is_permanent` goes to `dead_letter`, or
    without one stops its shard. A mistake in the set-up raises HeadgateError or ValueError, and a fault of the source
    that no retry can mend raises SourceError.
    """
    with ExitStack() as cleanup:
        cleanup.callback(source.close)
        if not (start_rate >= 0 and timeout_ms >= 1 and (batch_interval_ms is None or batch_interval_ms >= 1)):
            raise ValueError("start_rate must be at least 0, and timeout_ms and batch_interval_ms at least 1.")
        if dead_letter and not is_permanent:
            raise ValueError("dead_letter needs is_permanent, which says which errors are a record's fault.")
        if mode not in (None, "observe"):
            raise ValueError(f'mode must be "observe", or be left out. It is {mode!r}.')
        handling = Handling(source, handler, is_permanent, dead_letter)
        stop = stop or cleanup.enter_context(_stop_on_signals())
        worker = worker or f"{socket.gethostname()[:64]}-{secrets.token_hex(4)}"
        reporter = Reporter(Api(stream, group, url, region, timeout_ms), worker, batch_interval_ms, start_rate, mode)
        reporter.start(_report(handling, Batch()))
        is_drained: Callable[[], bool] = getattr(source, "is_drained", lambda: False)
        cleanup.callback(lambda: reporter.close(is_done=is_drained()))

        while not (stop.is_set() or is_drained()):
            shares = reporter.next_shares(source.lags())
            began_at = time.monotonic()
            batch, fetch_ms = _read_shares(handling, shares, began_at + FETCH_SHARE * reporter.interval_s, stop)
            reporter.report({**_report(handling, batch), "fetchMs": fetch_ms}, _fault(source))
            next_at = reporter.next_start(began_at, batch.has_failed)
            while not (stop.is_set() or is_drained()) and (left_s := next_at - time.monotonic()) > 0:
                time.sleep(min(left_s, IDLE_STEP_S))
                if left_s > IDLE_STEP_S:
                    source.fetch(shares, 0)


def _read_shares(
    handling: Handling[Record], shares: Mapping[str, int], deadline: float, stop: threading.Event
) -> tuple[Batch, int]:
    """Fetches and handles one interval's shares: in several parts, if they are more than the source keeps in memory."""
    source, whole, fetch_ms = handling.source, Batch(), 0
    while True:
        began_at = time.monotonic()
        left = {shard: share - whole.counts[shard] for shard, share in shares.items()}
        source.fetch(left, max(0, deadline - began_at))
        fetch_ms += ms_since(began_at)
        was_full = getattr(source, "is_full", lambda: False)()
        part = handling.run(left)
        if part.has_failed:
            return (whole if whole.counts else part), fetch_ms
        whole.add(part)
        if not (was_full and part.counts) or stop.is_set() or time.monotonic() >= deadline:
            return whole, fetch_ms


def _report(handling: Handling[Record], batch: Batch) -> Json:
    shards: dict[str, Json] = {}
    for shard, lag in handling.source.lags().items():
        failing = handling.failing(shard)
        shards[shard] = {"records": batch.counts[shard], "lagRecords": lag, **({"failing": failing} if failing else {})}
    outcome: Json = {"failed": True} if batch.has_failed else {"checkpointMs": batch.checkpoint_ms}
    return {"records": sum(batch.counts.values()), "processingMs": batch.processing_ms, "shards": shards, **outcome}


def _fault(source: Source[Record]) -> str | None:
    fault: str | None = getattr(source, "fault", lambda: None)()
    return fault and fault[:MAX_FAULT_LENGTH]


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
