"""Applies the service's limits. Every number in them is the service's own."""
from __future__ import annotations

import math
from collections.abc import Mapping

from .api import Json

# Timers and answers jitter. A slot this share of an interval too soon is still taken.
EARLY_SHARE = 0.1


def granted_shares(limits: Json) -> dict[str, int]:
    return {shard: limit["maxRecords"] for shard, limit in limits["shards"].items()}


def is_news(limits: Json, report: Json) -> bool:
    """Whether a report must be posted at once. It matches `isNews` in shared/contract/news.ts."""
    hold, records, processing_ms = limits.get("hold"), report["records"], report["processingMs"]
    if not hold or report.get("failed"):
        return True
    if processing_ms > min(hold["lateMs"], hold["slowMs"] + hold["slowMsPerRecord"] * records):
        return True
    shares = granted_shares(limits)
    was_cut = records >= max(1, limits["maxRecords"]) or any(
        read["records"] >= max(1, shares.get(shard, 0)) for shard, read in report["shards"].items()
    )
    return bool(was_cut and processing_ms < hold["fastMs"])


def next_slot_time(slot_at: float, due_at: float, interval: float) -> float:
    """When to begin a batch that is due at `due_at`. It matches `nextSlotTime` in shared/contract/slots.ts."""
    return slot_at + interval * math.ceil((due_at - slot_at) / interval - EARLY_SHARE)


class Fallback:
    """Divides the fallback rate among the shards, while there are no valid limits."""

    def __init__(self) -> None:
        self._credit = 0.0
        self._turn = 0

    def next_shares(self, limits: Json, lags: Mapping[str, int | None]) -> dict[str, int]:
        self._credit = self._credit % 1 + limits["fallbackRate"] * limits["batchIntervalMs"] / 1000
        shards = [shard for shard, lag in lags.items() if lag != 0] or list(lags)
        if not shards:
            return {}
        each, odd = divmod(int(self._credit), len(shards))
        # The policy's cap on a shard is unknown here, but it is no lower than the largest share.
        most = max(granted_shares(limits).values(), default=0) or each + 1
        self._turn += odd
        return {
            shard: min(most, each + ((index + self._turn) % len(shards) < odd)) for index, shard in enumerate(shards)
        }
