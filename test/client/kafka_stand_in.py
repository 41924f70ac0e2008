"""Runs the example loop on a stand-in for kafka-python's consumer, and prints each batch's offsets as JSON."""
import json
import sys
from collections import namedtuple

from kafka_loop import run

Partition = namedtuple("Partition", "topic partition")
FETCH_SIZE = 30


class Consumer:
    def __init__(self, *ends):
        self.ends = {Partition("orders", index): end for index, end in enumerate(ends)}
        self.positions = dict.fromkeys(self.ends, 0)
        self.paused = set()
        self.commits = 0
        self.position, self.highwater = self.positions.get, self.ends.get

    def assignment(self):
        return set(self.ends)

    def pause(self, *partitions):
        self.paused |= set(partitions)

    def resume(self, *partitions):
        self.paused -= set(partitions)

    def poll(self, timeout_ms, max_records):
        assert max_records > 0
        for each, start in self.positions.items():
            end = min(self.ends[each], start + max_records, start + FETCH_SIZE)
            if each not in self.paused and end > start:
                self.positions[each] = end
                return {each: [f"{each.partition}:{offset}" for offset in range(start, end)]}
        return {}

    def commit(self):
        self.commits += 1


class Clock:
    def __init__(self, turns):
        self.now, self.turns = 1000.0, turns

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.turns -= 1
        if self.turns == 0:
            sys.exit()


if __name__ == "__main__":
    group_url, turns = sys.argv[1:]
    run(Consumer(100_000, 40), lambda records: print(json.dumps(records)), group_url, clock=Clock(int(turns)))
