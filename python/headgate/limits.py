"""Applies the service's limits, and stands in for them while there are none."""
from __future__ import annotations

import math
from collections.abc import Mapping

from .api import Json

# Timers and answers jitter. A slot this share of an interval too soon is still taken.
EARLY_SHARE = 0.1
# At the fallback rate: the share of an interval that a batch should take, and the most growth in one batch.
TARGET = 0.9
MAX_GROWTH = 1.25
# Times within this factor of each other count as the same.
ALIKE = 1.25
# The batches of observe mode. These match shared/control/open-batch.ts.
LEAST_OPEN_BATCH = 500
FULL_INTERVALS = 2
MOST_GROWTH = 4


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
    """What is read with no valid limits: `fallbackRate`, and less if batches overrun. It matches client/fallback.ts."""

    def __init__(self) -> None:
        self._credit = 0.0
        self._turn = 0
        self._ceiling = math.inf
        self._open_batch = 0
        self._first_overrun: Json | None = None

    def learn(self, limits: Json, report: Json) -> None:
        records, processing_ms, interval_ms = report["records"], report["processingMs"], limits["batchIntervalMs"]
        if records == 0:
            return
        if limits["mode"] == "observe":
            growth = min(MOST_GROWTH, max(1, FULL_INTERVALS * interval_ms / processing_ms))
            self._open_batch = max(LEAST_OPEN_BATCH, math.ceil(growth * records))
        fits = TARGET * records * 1000 / processing_ms
        if report.get("failed"):
            self._ceiling = min(self._rate(limits), records * 1000 / interval_ms) / 2
        elif processing_ms <= interval_ms:
            self._first_overrun = None
            self._ceiling = max(self._ceiling, min(fits, MAX_GROWTH * self._rate(limits)))
        elif not self._is_fixed_cost(report):
            self._ceiling = min(self._ceiling, fits)

    def _is_fixed_cost(self, report: Json) -> bool:
        """True if half the records took just as long. Smaller batches would then be no faster."""
        first, processing_ms = self._first_overrun, report["processingMs"]
        if first and processing_ms <= ALIKE * first["processingMs"]:
            return bool(report["records"] <= first["records"] / 2 and ALIKE * processing_ms >= first["processingMs"])
        self._first_overrun = report
        return False

    def _rate(self, limits: Json) -> float:
        if self._open_batch:
            return float(1000 * self._open_batch / limits["batchIntervalMs"])
        return float(min(limits["fallbackRate"], max(1000 / limits["batchIntervalMs"], self._ceiling)))

    def next_shares(self, limits: Json, lags: Mapping[str, int | None]) -> dict[str, int]:
        self._credit = self._credit % 1 + self._rate(limits) * limits["batchIntervalMs"] / 1000
        shards = [shard for shard, lag in lags.items() if lag != 0] or list(lags)
        if not shards:
            return {}
        each, odd = divmod(int(self._credit), len(shards))
        # The policy's cap on a shard is unknown here, but it is no lower than the largest share.
        most = (limits["mode"] == "enforce" and max(granted_shares(limits).values(), default=0)) or each + 1
        self._turn += odd
        return {
            shard: min(most, each + ((index + self._turn) % len(shards) < odd)) for index, shard in enumerate(shards)
        }
