"""What the read loop needs of a source."""
from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol, TypeVar

Record = TypeVar("Record")


class SourceError(Exception):
    """A fault of the source that no retry can mend."""


class Source(Protocol[Record]):
    """Shards of records. A record stays at the head of its shard until it is committed.

    A source may also have `fault()`, `is_full()`, `position(shard)` and `while_handling()`, as `KafkaSource` does.
    A finite one has `is_drained()`, which is true once all its records are committed. The loop then ends.
    """

    def lags(self) -> Mapping[str, int | None]:
        """The shards that this worker reads, each with its uncommitted records, or None if that is unknown."""

    def fetch(self, shares: Mapping[str, int], timeout_s: float) -> None:
        """Gets these many records of each shard ready, if it can in that time."""

    def read(self, shard: str, most: int) -> list[Record]:
        """The shard's oldest uncommitted records, of those that are ready."""

    def commit(self, counts: Mapping[str, int]) -> None:
        """Marks the oldest records of each shard as done."""

    def close(self) -> None:
        """Called once, when the loop ends."""
