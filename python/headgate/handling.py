"""Gives one interval's records to the handler, and finds a bad record, so that it holds up only its own shard."""
from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic

from .api import Json
from .reporter import log
from .source import Record, Source

# A failure is usually the sink's, so a batch is tried whole this often before a record is suspected.
WHOLE_TRIES = 3


def ms_since(start: float) -> int:
    """At least 1, since the service takes a time of zero for one that was not measured."""
    return max(1, round((time.monotonic() - start) * 1000))


@dataclass
class Batch:
    """What was stored in one interval or, if `has_failed`, what the sink refused."""

    counts: Counter[str] = field(default_factory=Counter)
    processing_ms: int = 0
    checkpoint_ms: int = 0
    has_failed: bool = False

    def add(self, part: Batch) -> None:
        self.counts += part.counts
        self.processing_ms += part.processing_ms
        self.checkpoint_ms += part.checkpoint_ms


@dataclass
class Failure(Generic[Record]):
    error: Exception
    is_permanent: bool
    records: list[Record]
    batch: Batch


@dataclass
class Handling(Generic[Record]):
    source: Source[Record]
    handler: Callable[[list[Record]], object]
    is_permanent: Callable[[Exception], bool] | None
    dead_letter: Callable[[Record, Exception], object] | None
    _failures_in_a_row: int = 0
    # The shards whose first record has failed alone, and how often. The one that was tried longest ago comes first.
    _stopped: dict[str, int] = field(default_factory=dict)
    _done: Batch = field(default_factory=Batch)

    def failing(self, shard: str) -> Json | None:
        """The record that holds up the shard. None is named while several shards fail: that is the sink."""
        attempts = self._stopped.get(shard, 0)
        if attempts < 2 or (self._failures_in_a_row > 0 and len(self._stopped) > 1):
            return None
        position = getattr(self.source, "position", lambda _: None)(shard)
        return {"attempts": attempts, **({"position": position} if position else {})}

    def run(self, shares: Mapping[str, int]) -> Batch:
        self._done = Batch()
        self._stopped = {shard: attempts for shard, attempts in self._stopped.items() if shard in self.source.lags()}
        counts = {shard: share for shard, share in shares.items() if shard not in self._stopped}
        failure = self._try(counts)
        if failure and (failure.is_permanent or self._failures_in_a_row >= WHOLE_TRIES):
            self._isolate(failure)
        elif self._stopped and any(shares.values()):
            self._retry_stopped()
        is_sinks_fault = failure and not failure.is_permanent and not self._done.counts
        return failure.batch if failure and is_sinks_fault else self._done

    def _retry_stopped(self) -> None:
        shard = next(iter(self._stopped))
        if not self.source.read(shard, 1):
            return
        failure = self._try({shard: 1})
        if failure:
            self._settle(shard, failure)
        else:
            # The sink is back, and it probably failed the other shards too.
            self._stopped.clear()

    def _isolate(self, failed: Failure[Record]) -> None:
        """Tries each shard's records in halves. Unless a record is known to be bad, one alone tests the sink first."""
        is_sink_up = failed.is_permanent
        for shard, left in failed.batch.counts.items():
            size = left if is_sink_up else 1
            while left > 0:
                count = min(size, left)
                failure = self._try({shard: count})
                if failure and count > 1:
                    size = (count + 1) // 2
                elif failure and not self._settle(shard, failure):
                    break
                else:
                    left -= count
                    size = 2 * size if is_sink_up else left
                    is_sink_up = True
            if not is_sink_up:
                return

    def _settle(self, shard: str, failure: Failure[Record]) -> bool:
        """The shard's first record has failed alone. Returns whether it was given up, so that the shard goes on."""
        attempts = self._stopped.pop(shard, 0) + 1
        if failure.is_permanent and self.dead_letter:
            try:
                self.dead_letter(failure.records[0], failure.error)
            except Exception:
                log.exception("dead_letter failed on a record of %s, which stays in its place.", shard)
            else:
                self.source.commit({shard: 1})
                log.warning("Gave a record of %s to dead_letter: %r", shard, failure.error)
                return True
        self._stopped[shard] = attempts
        return False

    def _try(self, most: Mapping[str, int]) -> Failure[Record] | None:
        """Makes one call of the handler, if any record is ready, and commits it if that succeeds."""
        pages = {shard: page for shard in self.source.lags() if (page := self.source.read(shard, most.get(shard, 0)))}
        if not pages:
            return None
        counts = Counter({shard: len(page) for shard, page in pages.items()})
        records = list(chain.from_iterable(pages.values()))
        began_at = time.monotonic()
        try:
            with getattr(self.source, "while_handling", nullcontext)():
                self.handler(records)
        except Exception as error:
            is_permanent = self._blames_a_record(error)
            if not is_permanent:
                self._failures_in_a_row += 1
                log.exception("The handler failed, and will get these records again.")
            return Failure(error, is_permanent, records, Batch(counts, ms_since(began_at), has_failed=True))
        handled_at = time.monotonic()
        self.source.commit(counts)
        self._failures_in_a_row = 0
        self._done.add(Batch(counts, ms_since(began_at), ms_since(handled_at)))
        return None

    def _blames_a_record(self, error: Exception) -> bool:
        try:
            return self.is_permanent is not None and self.is_permanent(error) is True
        except Exception:
            # It has met an error of a shape that it does not know, which is then not one of its own.
            return False
