"""A worker for the contract's tests. contract/worker.ts is the same for the Node sources."""
import itertools
import json
import sys
import time

from headgate import consume

library, given = sys.argv[1], json.loads(sys.argv[2])
on_gap = given.get("onGap", "fail")
config = {
    "bootstrap.servers": ",".join(given["brokers"]),
    "auto.offset.reset": "latest" if given.get("start") == "latest" else "earliest",
    **given["config"],
}
if library == "confluent-kafka":
    from headgate.confluent import ConfluentSource

    source = ConfluentSource([given["topic"]], config, on_gap=on_gap)
else:
    from headgate.kafka_python import KafkaPythonSource

    renamed = {"sasl.username": "sasl_plain_username", "sasl.password": "sasl_plain_password"}
    arguments = {renamed.get(key, key.replace(".", "_")): value for key, value in config.items()}
    if given["isMock"]:
        # The mock cluster knows only older versions of some requests.
        arguments.update(api_version=(0, 10, 2), isolation_level="read_uncommitted")
    source = KafkaPythonSource([given["topic"]], on_gap=on_gap, **arguments)
calls = itertools.count(1)


def text(record):
    return (record.value() if library == "confluent-kafka" else record.value).decode()


def handle(records):
    values = [text(record) for record in records]
    if given.get("bad") in values:
        raise ValueError("A record is malformed.")
    if next(calls) % given.get("failsEvery", sys.maxsize) == 0:
        raise RuntimeError("The sink is down.")
    time.sleep(given.get("handlerMs", 0) / 1000)
    print(json.dumps(values), flush=True)


def set_aside(record, _):
    print(json.dumps([f"dead {text(record)}"]), flush=True)


consume(
    source,
    handle,
    stream="orders",
    group="billing",
    url=given["url"],
    timeout_ms=60_000,
    is_permanent=lambda error: isinstance(error, ValueError),
    dead_letter=set_aside if given.get("skips") else None,
)
