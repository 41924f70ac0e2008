from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import kafka
from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from .kafka import KafkaSource
from .kafka_offsets import (
    CALL_TIMEOUT_S,
    DEFAULT_MAX_POLL_MS,
    METADATA_AGE_MS,
    End,
    GroupOffsets,
    Name,
    OnGap,
    TakeRecords,
    Unavailable,
)
from .source import SourceError

# Version 2.0 gives out aborted records and transaction markers, and waits for a dead broker for ever.
LEAST_VERSION = (2, 3)
RECORDS_PER_POLL = 500
# Joining the group takes several calls, and a poll that ends between them may have to begin again.
JOIN_POLL_S = 0.5
TIMEOUT_MS = 1000 * CALL_TIMEOUT_S


class KafkaPythonSource(KafkaSource):
    """Reads topics with kafka-python. `config` is that of its `KafkaConsumer`, and records are `ConsumerRecord`s."""

    def __init__(self, topics: list[str], *, on_gap: OnGap = "fail", **config: Any) -> None:
        if tuple(int(part) for part in kafka.__version__.split(".")[:2]) < LEAST_VERSION:
            raise SourceError(f"kafka-python {kafka.__version__} cannot be read from safely. Install 2.3 or later.")
        if not config.get("group_id"):
            raise ValueError("KafkaPythonSource needs a group_id, under which it commits.")
        client = _Client(topics, config)
        offsets = GroupOffsets(client, topics, config.get("auto_offset_reset", "latest"), on_gap)
        super().__init__(client, offsets, config.get("max_poll_interval_ms", DEFAULT_MAX_POLL_MS) / 1000)


@contextmanager
def _calling_kafka() -> Iterator[None]:
    try:
        yield
    except (
        errors.AuthorizationError,
        errors.InconsistentGroupProtocolError,
        errors.InvalidSessionTimeoutError,
        errors.UnsupportedVersionError,
    ) as error:
        raise SourceError(f"Kafka cannot be read: {error}") from error
    except errors.KafkaError as error:
        raise Unavailable(str(error)) from error


def _names(partitions: Iterable[Any]) -> list[Name]:
    return [Name(*each) for each in partitions]


class _Client:
    def __init__(self, topics: list[str], config: Mapping[str, Any]) -> None:
        self._topics = topics
        # As of the last assignment. None while the group is being joined.
        self._partition_count: int | None = None
        self._login_error: Exception | None = None
        logging.getLogger("kafka.conn").addFilter(self._note_login_error)
        defaults = {"isolation_level": "read_committed", "metadata_max_age_ms": METADATA_AGE_MS}
        # An automatic commit would cover records that are only buffered, and an automatic reset would skip some.
        own = {"enable_auto_commit": False, "auto_offset_reset": "none"}
        self._consumer = KafkaConsumer(**{**defaults, **config, **own})
        # From here on only the lookups of offsets read this. They take no timeout of their own.
        self._consumer.config["request_timeout_ms"] = TIMEOUT_MS

    def _note_login_error(self, entry: logging.LogRecord) -> bool:
        """The library only logs a refused login, and tries again for ever."""
        for argument in entry.args or ():
            if isinstance(argument, errors.SaslAuthenticationFailedError):
                self._login_error = argument
        return True

    def _count_partitions(self) -> int:
        return sum(len(self.ask_partitions(topic)) for topic in self._topics)

    def join(self, on_assign: Callable[[list[Name]], None], on_revoke: Callable[[list[Name]], None]) -> None:
        def note_assignment(assigned: Iterable[Any]) -> None:
            self._partition_count = self._count_partitions()
            on_assign(_names(assigned))

        def note_revocation(revoked: Iterable[Any]) -> None:
            self._partition_count = None
            on_revoke(_names(revoked))

        class Listener(ConsumerRebalanceListener):
            on_partitions_assigned = staticmethod(note_assignment)
            on_partitions_revoked = staticmethod(note_revocation)

        self._callbacks, self._partition_count = (on_assign, on_revoke), None
        if self._consumer.subscription():
            on_revoke(_names(self._consumer.assignment()))
            self._consumer.unsubscribe()
        self._consumer.subscribe(self._topics, listener=Listener())

    def start_at(self, name: Name, offset: int) -> None:
        """A partition that comes back keeps its position, which is past what was dropped from its buffer."""
        self._consumer.seek(TopicPartition(*name), offset)

    def poll(self, timeout_s: float, take: TakeRecords) -> None:
        # With polls as short as these, the library does not rebalance for a new partition.
        if self._partition_count is not None and self._count_partitions() > self._partition_count:
            self.join(*self._callbacks)
        if self._partition_count is None:
            timeout_s = max(timeout_s, JOIN_POLL_S)
        # Whatever keeps it from polling, such as an offset that is out of range, shows in the source's maintenance.
        with suppress(Unavailable), _calling_kafka():
            for name, records in self._consumer.poll(timeout_s * 1000, RECORDS_PER_POLL).items():
                take(Name(*name), records)

    def offset_of(self, record: Any) -> int:
        return int(record.offset)

    def count_bytes(self, records: list[Any]) -> int:
        return sum(record.serialized_value_size for record in records)

    def set_paused(self, name: Name, is_paused: bool) -> None:
        (self._consumer.pause if is_paused else self._consumer.resume)(TopicPartition(*name))

    def position(self, name: Name) -> int | None:
        offset: int | None = self._consumer.position(TopicPartition(*name), timeout_ms=0)
        return offset

    def high_watermark(self, name: Name) -> int | None:
        offset: int | None = self._consumer.highwater(TopicPartition(*name))
        return offset

    def ask_partitions(self, topic: str) -> list[Name]:
        return [Name(topic, number) for number in self._consumer.partitions_for_topic(topic) or ()]

    def ask_offsets(self, names: list[Name], end: End) -> dict[Name, int]:
        ask = self._consumer.end_offsets if end == "latest" else self._consumer.beginning_offsets
        with _calling_kafka():
            return {Name(*each): offset for each, offset in ask([TopicPartition(*name) for name in names]).items()}

    def ask_committed(self, names: list[Name]) -> dict[Name, int]:
        try:
            with _calling_kafka():
                offsets = {name: self._consumer.committed(TopicPartition(*name), False, TIMEOUT_MS) for name in names}
        except Unavailable:
            if self._login_error:
                raise SourceError(f"Kafka cannot be read: {self._login_error}") from self._login_error
            raise
        self._login_error = None
        return {name: offset for name, offset in offsets.items() if offset is not None}

    def commit(self, offsets: Mapping[Name, int]) -> None:
        # The third field is the leader's epoch, where -1 is unknown.
        positions = {TopicPartition(*name): OffsetAndMetadata(offset, "", -1) for name, offset in offsets.items()}
        with _calling_kafka():
            self._consumer.commit(positions, timeout_ms=TIMEOUT_MS)

    def close(self) -> None:
        logging.getLogger("kafka.conn").removeFilter(self._note_login_error)
        self._consumer.close(autocommit=False, timeout_ms=TIMEOUT_MS)
