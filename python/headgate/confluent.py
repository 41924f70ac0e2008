from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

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
from .reporter import log
from .source import SourceError

# Buffers are checked after this many records.
RECORDS_PER_POLL = 500
CLOSE_S = 5
LOG_ENDS = {"oldest": OFFSET_BEGINNING, "latest": OFFSET_END}
PERMANENT_ERRORS = {
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError._AUTHENTICATION,
}


class ConfluentSource(KafkaSource):
    """Reads topics with confluent-kafka. `config` is that of its `Consumer`, and records are its `Message`s."""

    def __init__(self, topics: list[str], config: Mapping[str, Any], *, on_gap: OnGap = "fail") -> None:
        client = _Client(topics, config)
        offsets = GroupOffsets(client, topics, config.get("auto.offset.reset", "latest"), on_gap)
        super().__init__(client, offsets, int(config.get("max.poll.interval.ms", DEFAULT_MAX_POLL_MS)) / 1000)


def _raise_if_permanent(error: Any) -> None:
    if error.fatal() or error.code() in PERMANENT_ERRORS:
        raise SourceError(f"Kafka cannot be read: {error.str()}")


@contextmanager
def _calling_kafka() -> Iterator[None]:
    try:
        yield
    except KafkaException as failure:
        _raise_if_permanent(failure.args[0])
        raise Unavailable(failure.args[0].str()) from failure


def _name(partition: Any) -> Name:
    return Name(partition.topic, partition.partition)


def _to_offsets(partitions: list[Any]) -> dict[Name, int]:
    for each in partitions:
        if each.error:
            raise KafkaException(each.error)
    return {_name(each): each.offset for each in partitions if each.offset >= 0}


class _Client:
    def __init__(self, topics: list[str], config: Mapping[str, Any]) -> None:
        self._topics, self._has_joined = topics, False
        self._end_run: Callable[[], None] = lambda: None
        self._on_error = config.get("error_cb", lambda error: log.warning("Kafka: %s", error.str()))
        # An automatic commit would cover records that are only buffered, and an automatic reset would skip some.
        own: dict[str, Any] = {"enable.auto.commit": False, "auto.offset.reset": "error", "error_cb": self._note_error}
        self._consumer = Consumer({"topic.metadata.refresh.interval.ms": METADATA_AGE_MS, **config, **own})

    def _note_error(self, error: Any) -> None:
        """What this raises comes out of the poll that called it."""
        self._on_error(error)
        _raise_if_permanent(error)

    def join(self, on_assign: Callable[[list[Name]], None], on_revoke: Callable[[list[Name]], None]) -> None:
        if self._has_joined:
            self._consumer.unsubscribe()
        self._has_joined = True

        def pass_on(callback: Callable[[list[Name]], None], partitions: list[Any]) -> None:
            self._end_run()
            callback([_name(each) for each in partitions])

        self._consumer.subscribe(
            self._topics,
            on_assign=lambda _, assigned: pass_on(on_assign, assigned),
            on_revoke=lambda _, revoked: pass_on(on_revoke, revoked),
        )

    def start_at(self, name: Name, offset: int) -> None:
        """The library asks for the committed offset once the callback has returned."""

    def poll(self, timeout_s: float, take: TakeRecords) -> None:
        run: list[Any] = []

        def end_run() -> None:
            if run:
                take(Name(run[0].topic(), run[0].partition()), run.copy())
                run.clear()

        self._end_run = end_run
        poll, topic, partition = self._consumer.poll, None, None
        try:
            # Not `consume`, whose list may hold records from before a rebalance.
            for index in range(RECORDS_PER_POLL):
                message = poll(0 if index else timeout_s)
                if message is None:
                    return
                if error := message.error():
                    _raise_if_permanent(error)
                    log.warning("Kafka: %s", error.str())
                    continue
                if message.partition() != partition or message.topic() != topic:
                    end_run()
                    topic, partition = message.topic(), message.partition()
                run.append(message)
        finally:
            end_run()

    def offset_of(self, record: Any) -> int:
        return int(record.offset())

    def count_bytes(self, records: list[Any]) -> int:
        return sum(map(len, records))

    def set_paused(self, name: Name, is_paused: bool) -> None:
        (self._consumer.pause if is_paused else self._consumer.resume)([TopicPartition(*name)])

    def position(self, name: Name) -> int | None:
        return _to_offsets(self._consumer.position([TopicPartition(*name)])).get(name)

    def high_watermark(self, name: Name) -> int | None:
        _, high = self._consumer.get_watermark_offsets(TopicPartition(*name), cached=True)
        return int(high) if high >= 0 else None

    def ask_partitions(self, topic: str) -> list[Name]:
        with _calling_kafka():
            described = self._consumer.list_topics(topic, timeout=CALL_TIMEOUT_S).topics[topic]
            if described.error:
                raise KafkaException(described.error)
            return [Name(topic, number) for number in described.partitions]

    def ask_offsets(self, names: list[Name], end: End) -> dict[Name, int]:
        with _calling_kafka():
            asked = [TopicPartition(*name, LOG_ENDS[end]) for name in names]
            return _to_offsets(self._consumer.offsets_for_times(asked, timeout=CALL_TIMEOUT_S))

    def ask_committed(self, names: list[Name]) -> dict[Name, int]:
        with _calling_kafka():
            asked = [TopicPartition(*name) for name in names]
            return _to_offsets(self._consumer.committed(asked, timeout=CALL_TIMEOUT_S)) if asked else {}

    def commit(self, offsets: Mapping[Name, int]) -> None:
        with _calling_kafka():
            positions = [TopicPartition(*name, offset) for name, offset in offsets.items()]
            _to_offsets(self._consumer.commit(offsets=positions, asynchronous=False))

    def close(self) -> None:
        # The library may never finish closing once a topic has been deleted.
        closing = threading.Thread(target=self._consumer.close, name="headgate-close", daemon=True)
        closing.start()
        closing.join(CLOSE_S)
