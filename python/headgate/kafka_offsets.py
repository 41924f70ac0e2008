"""The group's offsets in Kafka: where a partition starts, and what happens when its next record is gone.

The libraries never choose an offset. They read from the one that is committed, so a start or a skip is stored first.
"""
from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from .reporter import log
from .source import SourceError

End = Literal["oldest", "latest"]
OnGap = Literal["fail", "skip"]

# Each call to a broker takes at most this long, so that a stop is not held up for long.
CALL_TIMEOUT_S = 2
# By default the libraries would learn of a new partition only after five minutes.
METADATA_AGE_MS = 5000
DEFAULT_MAX_POLL_MS = 300_000

# The spellings of auto.offset.reset.
STARTS: dict[str, End] = {
    **dict.fromkeys(["earliest", "smallest", "beginning"], "oldest"),
    **dict.fromkeys(["latest", "largest", "end"], "latest"),
}


class Name(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}-{self.partition}"


# Takes consecutive records of one partition. They come in runs, since Python is slow at any work for each record.
TakeRecords = Callable[[Name, list[Any]], None]


class Unavailable(Exception):
    """A call to Kafka has failed, and may succeed later."""


class Client(Protocol):
    """One library's consumer. A call to a broker raises Unavailable, or SourceError if no retry could mend it."""

    def join(self, on_assign: Callable[[list[Name]], None], on_revoke: Callable[[list[Name]], None]) -> None:
        """Joins the group, or joins it afresh. The callbacks run inside a poll."""

    def start_at(self, name: Name, offset: int) -> None:
        """Called in `on_assign`, with the offset that is committed."""

    def poll(self, timeout_s: float, take: TakeRecords) -> None:
        """Gives `take` the records that have come. Those from before a rebalance get there before its callbacks."""

    def offset_of(self, record: Any) -> int: ...

    def count_bytes(self, records: list[Any]) -> int: ...

    def set_paused(self, name: Name, is_paused: bool) -> None:
        """After a pause, fetching goes on from the last record that was polled."""

    def position(self, name: Name) -> int | None:
        """The next offset to poll, if that is known without a call to the broker."""

    def high_watermark(self, name: Name) -> int | None:
        """As of the last fetch."""

    def ask_partitions(self, topic: str) -> list[Name]: ...

    def ask_offsets(self, names: list[Name], end: End) -> dict[Name, int]: ...

    def ask_committed(self, names: list[Name]) -> dict[Name, int]:
        """Those with no committed offset are left out."""

    def commit(self, offsets: Mapping[Name, int]) -> None: ...

    def close(self) -> None: ...


class GroupOffsets:
    def __init__(self, client: Client, topics: list[str], auto_offset_reset: str, on_gap: OnGap) -> None:
        if on_gap not in ("fail", "skip"):
            raise ValueError(f'on_gap must be "fail" or "skip". It is {on_gap!r}.')
        self._client, self._on_gap = client, on_gap
        self._first_partitions = [Name(topic, 0) for topic in topics if not topic.startswith("^")]
        self._start = STARTS.get(auto_offset_reset.lower())
        # For each topic, a partition that is known to have a committed offset.
        self._known_committed: dict[str, Name] = {}
        self._made_anew: set[str] = set()

    def commit(self, offsets: Mapping[Name, int]) -> None:
        self._client.commit(offsets)
        self._known_committed.update({name.topic: name for name in offsets})

    def are_still_stored(self) -> bool:
        """Kafka drops a topic's offsets with the topic. That is the one sign of it that both libraries can see."""
        # It asks even with nothing to confirm, so that a worker which cannot reach its group knows that.
        stored = self._client.ask_committed(list(self._known_committed.values()) or self._first_partitions)
        gone = [topic for topic, name in self._known_committed.items() if name not in stored]
        for topic in gone:
            self._meet_gap(f'The topic "{topic}" has been deleted or made anew: the offsets of the group are gone.')
            del self._known_committed[topic]
            self._made_anew.add(topic)
        return not gone

    def store_starts(self, names: list[Name]) -> dict[Name, int]:
        """The committed offset of each partition, once those that had none have been given one."""
        self.are_still_stored()
        stored = self._client.ask_committed(names)
        for topic in {name.topic for name in names if name not in stored}:
            stored.update(self._start_topic(topic, [name for name in names if name.topic == topic]))
        self._known_committed.update({name.topic: name for name in stored})
        return {name: stored[name] for name in names}

    def pass_gaps(self, wanted: Mapping[Name, int], ends: Mapping[Name, int]) -> bool:
        """Raises if a wanted offset is not in its log, unless it may be skipped. Returns whether one was."""
        unfinished = [name for name, offset in wanted.items() if offset != ends[name]]
        starts = self._client.ask_offsets(unfinished, "oldest") if unfinished else {}
        skipped = {name: start for name, start in starts.items() if not start <= wanted[name] <= ends[name]}
        for name, start in skipped.items():
            offset = wanted[name]
            if offset == start - 1:
                # A commit often points at a transaction's marker. Once that has expired, it looks like a record.
                log.warning("Offset %d of %s has passed retention. It was probably no record.", offset, name)
            elif offset < start:
                self._meet_gap(f"{start - offset} unread offsets of {name}, from {offset} on, have passed retention.")
            else:
                self._meet_gap(f"The group is at offset {offset} of {name}, but the log ends at {ends[name]}.")
        if skipped:
            self.commit(skipped)
        return bool(skipped)

    def _meet_gap(self, what: str) -> None:
        if self._on_gap == "fail":
            raise SourceError(f'{what} To go on from the oldest record, give the source on_gap="skip".')
        log.error("%s Reading goes on from the oldest record.", what)

    def _start_topic(self, topic: str, own: list[Name]) -> dict[Name, int]:
        """Only a group that is new to a topic starts at "latest", and it stores that for all partitions at once.

        So a partition with no offset beside others that have one was added since, and all its records are to be read.
        """
        names = list({*own, *self._client.ask_partitions(topic)})
        stored = self._client.ask_committed(names)
        is_new = not stored and topic not in self._made_anew
        if is_new and not self._start:
            raise SourceError(f'The group has no offset in "{topic}". Set auto.offset.reset to earliest or latest.')
        end: End = "latest" if is_new and self._start == "latest" else "oldest"
        fresh = [name for name in (names if end == "latest" else own) if name not in stored]
        starts = self._client.ask_offsets(fresh, end) if fresh else {}
        if starts:
            self.commit(starts)
        return {**stored, **starts}
