"""What the sources for both Kafka libraries share.

A consumer returns whatever it has fetched, from any partition. So each partition has a buffer here, from which a batch
takes that partition's share. A partition is paused while its buffer is full, and the consumer goes on polling.
"""
from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from .kafka_offsets import Client, GroupOffsets, Name, Unavailable
from .reporter import log
from .source import SourceError

# A pause makes the library throw away what it had fetched. Reading this far ahead, in all, keeps pauses rare.
READ_AHEAD_BYTES = 16 * 1024 * 1024
# However large the shares and the records are, the buffers hold little more than this.
MOST_BYTES = 128 * 1024 * 1024
# About what Python needs for a record besides its value.
RECORD_OVERHEAD_BYTES = 500
POLL_S = 0.05
# A batch waits no longer than this for records that the broker has, and that do not come.
SILENCE_S = 0.25
MAINTENANCE_S = 1.0
LAST_COMMIT_TRIES = 3
LAST_COMMIT_S = 5
# An end offset that the broker has not confirmed for this long says nothing of the lag.
END_FRESH_S = 15
# Kafka's default transaction.timeout.ms.
LONG_TRANSACTION_S = 60


@dataclass
class Partition:
    """done <= fetched <= end, and each is the offset of the next record."""

    name: Name
    done: int
    fetched: int
    is_committed: bool = True
    end: int = 0
    end_seen_at: float = float("-inf")
    # When the end last moved, or had nothing behind it.
    end_moved_at: float = field(default_factory=time.monotonic)
    buffer: list[Any] = field(default_factory=list)
    buffered_bytes: int = 0
    is_paused: bool = False


class KafkaSource:
    """A `Source` whose shards are named TOPIC-PARTITION. Its client makes the calls to one library."""

    def __init__(self, client: Client, offsets: GroupOffsets, max_poll_s: float) -> None:
        self._client, self._offsets, self._max_poll_s = client, offsets, max_poll_s
        self._partitions: dict[str, Partition] = {}
        self._shares: Mapping[str, int] = {}
        self._last_read: dict[str, list[Any]] = {}
        self._has_fetched = False
        self._maintenance_at = 0.0
        self._must_rejoin = False
        # By the work that failed, until that succeeds.
        self._faults: dict[str, str] = {}
        # It was met in a callback or another thread, from which it could not be raised.
        self._error: Exception | None = None
        client.join(self._on_assign, self._on_revoke)

    def lags(self) -> dict[str, int | None]:
        return {shard: self._lag(partition) for shard, partition in self._partitions.items()}

    def fault(self) -> str | None:
        """Why the source cannot read, commit or learn its lag just now."""
        held_up = (
            f"A producer's open transaction holds up {shard}."
            for shard, partition in self._partitions.items()
            if partition.end_seen_at - partition.end_moved_at > LONG_TRANSACTION_S
        )
        return next(iter(self._faults.values()), None) or next(held_up, None)

    def is_full(self) -> bool:
        """Whether the buffers can take no more."""
        # No partition counts for all of it, or one that a bad record has stopped could stop the others for good.
        return sum(min(each.buffered_bytes, MOST_BYTES / 2) for each in self._partitions.values()) >= MOST_BYTES

    def position(self, shard: str) -> str | None:
        """The offset of the shard's first uncommitted record."""
        buffer = self._partitions[shard].buffer
        return str(self._client.offset_of(buffer[0])) if buffer else None

    def fetch(self, shares: Mapping[str, int], timeout_s: float) -> None:
        self._shares = shares
        fetched_at = time.monotonic()
        deadline = fetched_at + timeout_s
        self._fill(0)
        while time.monotonic() < min(deadline, fetched_at + SILENCE_S) and self._is_short() and not self.is_full():
            if self._fill(POLL_S):
                fetched_at = time.monotonic()
        if self._error:
            raise self._error
        if time.monotonic() >= self._maintenance_at:
            self._do_maintenance()
            self._maintenance_at = time.monotonic() + MAINTENANCE_S

    def read(self, shard: str, most: int) -> list[Any]:
        self._last_read[shard] = self._partitions[shard].buffer[:most]
        return self._last_read[shard]

    @contextmanager
    def while_handling(self) -> Iterator[None]:
        """Polls on another thread once the handler has taken so long that the group might drop this worker."""
        is_over = threading.Event()

        def keep_polling() -> None:
            # A rebalance waits for a poll. So until this time is up, the batch is committed before its partitions move.
            is_over.wait(self._max_poll_s / 3)
            try:
                while not is_over.wait(POLL_S):
                    self._fill(0)
            except Exception as error:
                self._error = error

        poller = threading.Thread(target=keep_polling, name="headgate-poll", daemon=True)
        poller.start()
        try:
            yield
        finally:
            is_over.set()
            poller.join()

    def commit(self, counts: Mapping[str, int]) -> None:
        for shard, count in counts.items():
            # During a slow batch, a partition may have gone to another worker, and may have come back.
            if partition := self._partitions.get(shard):
                partition.done = max(partition.done, self._client.offset_of(self._last_read[shard][count - 1]) + 1)
                partition.is_committed = False
                self._drop_done(partition)
        self._last_read.clear()
        self._send_commit()

    def close(self) -> None:
        """A commit that was refused in a rebalance gets a little time, since only a poll can finish that."""
        deadline = time.monotonic() + LAST_COMMIT_S
        with closing(self._client), suppress(SourceError):
            while "commit" in self._faults and time.monotonic() < deadline:
                self._fill(POLL_S)
                self._send_commit()

    @contextmanager
    def _doing(self, work: str) -> Iterator[None]:
        """Trouble that may pass is logged once, and is the source's fault until the same work succeeds."""
        try:
            yield
        except Unavailable as trouble:
            is_new = work not in self._faults
            self._faults[work] = f"Kafka cannot {work}: {trouble}"
            if is_new:
                log.warning("%s", self._faults[work])
        else:
            self._faults.pop(work, None)

    def _send_commit(self) -> None:
        due = [partition for partition in self._partitions.values() if not partition.is_committed]
        with self._doing("commit"):
            if due and not self._must_rejoin and self._confirm_topics():
                self._offsets.commit({partition.name: partition.done for partition in due})
                for partition in due:
                    partition.is_committed = True

    def _confirm_topics(self) -> bool:
        self._must_rejoin |= not self._offsets.are_still_stored()
        return not self._must_rejoin

    def _do_maintenance(self) -> None:
        with self._doing("be read"):
            if self._confirm_topics():
                self._check_logs()
        self._send_commit()
        if self._must_rejoin:
            self._drop([partition.name for partition in self._partitions.values()])
            self._must_rejoin = False
            self._client.join(self._on_assign, self._on_revoke)

    def _check_logs(self) -> None:
        """Asks where each partition's log begins and ends. A paused partition is not told otherwise."""
        held = list(self._partitions.values())
        if not held:
            return
        behind = {each.name for each in held if (self._client.high_watermark(each.name) or 0) > each.end}
        ends = self._client.ask_offsets([partition.name for partition in held], "latest")
        for partition in held:
            end, partition.end_seen_at = ends[partition.name], time.monotonic()
            if end != partition.end or partition.name not in behind:
                partition.end_moved_at = partition.end_seen_at
            partition.end = end
        # What has been fetched is handled before a gap behind it counts.
        wanted = {each.name: self._next_offset(each) for each in held if not each.buffer}
        self._must_rejoin |= self._offsets.pass_gaps(wanted, ends)

    def _next_offset(self, partition: Partition) -> int:
        """The library's position also passes what holds no record, such as a transaction's marker."""
        return max(partition.fetched, self._client.position(partition.name) or 0)

    def _lag(self, partition: Partition) -> int | None:
        if time.monotonic() - partition.end_seen_at > END_FRESH_S:
            return None
        # Unlike the end, the high watermark counts the records behind an open transaction.
        end = max(partition.end, self._client.high_watermark(partition.name) or 0)
        return len(partition.buffer) + max(0, end - self._next_offset(partition))

    def _fill(self, timeout_s: float) -> bool:
        """Polls once, and returns whether that brought anything."""
        is_over_all = self.is_full()
        for shard, partition in self._partitions.items():
            has_two_batches = len(partition.buffer) >= max(1, 2 * self._shares.get(shard, 0))
            has_its_bytes = partition.buffered_bytes >= READ_AHEAD_BYTES / len(self._partitions)
            is_full = is_over_all or (has_two_batches and (partition.is_paused or has_its_bytes))
            if is_full != partition.is_paused:
                self._client.set_paused(partition.name, is_full)
                partition.is_paused = is_full
        self._has_fetched = False
        self._client.poll(timeout_s, self._take_records)
        return self._has_fetched

    def _take_records(self, name: Name, records: list[Any]) -> None:
        partition = self._partitions.get(str(name))
        if partition and records and (end := self._client.offset_of(records[-1]) + 1) > partition.done:
            partition.buffer += records
            partition.buffered_bytes += self._footprint(records)
            partition.fetched = end
            self._drop_done(partition)
            self._has_fetched = True

    def _drop_done(self, partition: Partition) -> None:
        buffer, offset_of = partition.buffer, self._client.offset_of
        # This is too many only if some offsets hold no record.
        count = min(len(buffer), partition.done - offset_of(buffer[0])) if buffer else 0
        while count > 0 and offset_of(buffer[count - 1]) >= partition.done:
            count -= 1
        if count > 0:
            partition.buffered_bytes -= self._footprint(buffer[:count])
            del buffer[:count]

    def _footprint(self, records: list[Any]) -> int:
        return self._client.count_bytes(records) + RECORD_OVERHEAD_BYTES * len(records)

    def _is_short(self) -> bool:
        """Whether a partition has less than its share ready, and room for more that the broker is known to have."""
        return any(
            len(partition.buffer) < min(self._shares.get(shard, 0), self._lag(partition) or 0)
            for shard, partition in self._partitions.items()
            if not partition.is_paused
        )

    def _on_assign(self, names: list[Name]) -> None:
        try:
            with self._doing("give the starting offsets"):
                for name, offset in self._offsets.store_starts(names).items():
                    self._partitions[str(name)] = Partition(name, offset, offset)
                    self._client.start_at(name, offset)
        except Exception as error:
            self._error = error
        self._must_rejoin |= any(str(name) not in self._partitions for name in names)
        self._maintenance_at = 0

    def _on_revoke(self, names: list[Name]) -> None:
        """A commit may have been refused for this very rebalance, and no later one would cover its records."""
        try:
            for _ in range(LAST_COMMIT_TRIES):
                self._send_commit()
                if "commit" not in self._faults:
                    break
                time.sleep(POLL_S)
        except Exception as error:
            self._error = error
        self._drop(names)

    def _drop(self, names: list[Name]) -> None:
        """What was buffered is dropped, for the next owner to read. A pause would outlive the assignment."""
        for name in names:
            partition = self._partitions.pop(str(name), None)
            if partition and partition.is_paused:
                self._client.set_paused(name, False)
