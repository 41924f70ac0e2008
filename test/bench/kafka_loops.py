"""One contender of `npm run bench:kafka`. It reads `total` records of JSON, and prints how many it did a second."""
import json
import sys
import threading
import time

from confluent_kafka import Consumer
from headgate import consume
from headgate.confluent import ConfluentSource

contender, brokers, url, group, total, *topics = sys.argv[1:]
config = {"bootstrap.servers": brokers, "group.id": group, "auto.offset.reset": "earliest"}
deliveries = []
stop = threading.Event()


def handle(messages):
    for message in messages:
        json.loads(message.value())
    if messages:
        done = len(messages) + (deliveries[-1][1] if deliveries else 0)
        deliveries.append((time.monotonic(), done))
        if done >= int(total):
            stop.set()


if contender == "headgate":
    consume(ConfluentSource(topics, config), handle, stream="orders", group=group, url=url, stop=stop)
else:
    # The client's fastest way: large batches, with commits in the background.
    consumer = Consumer(config)
    consumer.subscribe(topics)
    while not stop.is_set():
        handle(consumer.consume(1000, 0.1))
    consumer.close()

(first_at, first), (last_at, last) = deliveries[0], deliveries[-1]
if last != int(total):
    raise SystemExit(f"{last} of {total} records were read.")
print((last - first) / (last_at - first_at))
