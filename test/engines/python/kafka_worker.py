"""Consumes two topics, and prints each batch's shards and offsets. SIGUSR1 holds the handler, and SIGUSR2 frees it."""
import json
import signal
import sys
import time

import headgate.kafka
import headgate.reporter
from headgate import consume
from headgate.confluent import ConfluentSource
from headgate.kafka_python import KafkaPythonSource

library, brokers, url = sys.argv[1:]
topics = ["orders", "refunds"]
# Small enough that partitions are paused and resumed all the time, and that lag is soon heard of.
headgate.kafka.READ_AHEAD_BYTES = 50_000
headgate.kafka.MAINTENANCE_S = 0.5
headgate.reporter.MAX_HELD_REPORTS = 3
is_held = False


def hold(number, _):
    global is_held
    is_held = number == signal.SIGUSR1


def handle(records):
    if library == "confluent-kafka":
        places = [(f"{each.topic()}-{each.partition()}", each.offset()) for each in records]
    else:
        places = [(f"{each.topic}-{each.partition}", each.offset) for each in records]
    print(json.dumps(places), flush=True)
    if is_held:
        print("held", file=sys.stderr, flush=True)
    while is_held:
        time.sleep(0.05)


signal.signal(signal.SIGUSR1, hold)
signal.signal(signal.SIGUSR2, hold)
config = {
    "bootstrap.servers": brokers,
    "group.id": "billing",
    "auto.offset.reset": "earliest",
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 300,
    "fetch.wait.max.ms": 20,
}
if library == "confluent-kafka":
    source = ConfluentSource(topics, config)
else:
    config["fetch.max.wait.ms"] = config.pop("fetch.wait.max.ms")
    arguments = {key.replace(".", "_"): value for key, value in config.items()}
    # The mock cluster knows only older versions of some requests.
    source = KafkaPythonSource(topics, api_version=(0, 10, 2), isolation_level="read_uncommitted", **arguments)
consume(source, handle, stream="orders", group="billing", url=url, batch_interval_ms=100, timeout_ms=60_000)
