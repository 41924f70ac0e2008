"""Consumes shards of numbered records, and prints each batch that it is given. Its argument is JSON."""
import json
import sys

from headgate import consume


class ListSource:
    def __init__(self, backlogs):
        self.backlogs, self.committed = backlogs, dict.fromkeys(backlogs, 0)

    def lags(self):
        return {shard: backlog - self.committed[shard] for shard, backlog in self.backlogs.items()}

    def fetch(self, shares, timeout_s):
        pass

    def read(self, shard, most):
        return [f"{shard}{self.committed[shard] + index}" for index in range(min(most, self.lags()[shard]))]

    def commit(self, counts):
        for shard, count in counts.items():
            self.committed[shard] += count

    def close(self):
        pass


def handle(records):
    print(json.dumps(records), flush=True)
    if failures and failures.pop():
        raise RuntimeError("The sink is down.")
    if set(records) & set(given.get("bad", [])):
        raise ValueError("A record is malformed.")


given = json.loads(sys.argv[1])
failures = [True] * given.get("failures", 0)
consume(
    ListSource(given["backlogs"]),
    handle,
    stream="orders",
    group="billing",
    is_permanent=lambda error: isinstance(error, ValueError),
    dead_letter=(lambda record, _: print(json.dumps([f"dead {record}"]), flush=True)) if given.get("skips") else None,
    url=given.get("url"),
    worker=given.get("worker"),
    batch_interval_ms=given.get("batchIntervalMs"),
    start_rate=given.get("startRate", 10),
    timeout_ms=60_000,
)
