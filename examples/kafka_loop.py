import json
import socket
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sigv4 import signed

INTERVAL = 1  # seconds


def post(url, report):
    """The limits, or None in an outage."""
    request = Request(url, json.dumps(report).encode(), {"Content-Type": "application/json"})
    try:
        with urlopen(signed(request) if url.startswith("https:") else request, timeout=3) as answer:
            return json.load(answer)
    except HTTPError as error:
        if error.code < 500 and error.code != 429:
            raise RuntimeError(f"Headgate refuses the report: {error.read().decode()}") from None
    except (OSError, HTTPException):
        pass


def read(consumer, shares):
    """At most its share from each partition. A paused consumer still polls, to stay in its group."""
    batch = {}
    while True:
        left = {each: shares.get(each, 0) - len(batch.get(each, [])) for each in consumer.assignment()}
        consumer.pause(*(each for each in left if left[each] <= 0))
        consumer.resume(*(each for each in left if left[each] > 0))
        polled = consumer.poll(timeout_ms=20, max_records=min((n for n in left.values() if n > 0), default=1))
        if not polled:
            return batch
        for partition, records in polled.items():
            batch.setdefault(partition, []).extend(records)


def run(consumer, handle, group_url, worker=socket.gethostname(), clock=time):
    limits, valid_until, credit = {"fallbackRate": 10}, 0, 0
    while True:
        began, partitions = clock.time(), consumer.assignment()
        if began < valid_until:
            shares = {each: limits["shards"].get(str(each.partition), {}).get("maxRecords", 0) for each in partitions}
        else:
            credit = credit % 1 + limits["fallbackRate"] * INTERVAL / max(1, len(partitions))
            shares = dict.fromkeys(partitions, int(credit))
        batch = read(consumer, shares)

        records, handling_began = [record for each in batch.values() for record in each], clock.time()
        if records:
            handle(records)
            consumer.commit()

        shards, sent = {}, clock.time()
        for each in consumer.assignment():
            end = consumer.highwater(each)
            lag = None if end is None else end - consumer.position(each)
            shards[each.partition] = {"records": len(batch.get(each, [])), "lagRecords": lag}
        answer = post(f"{group_url}/reports", {
            "worker": worker,
            "batchIntervalMs": INTERVAL * 1000,
            "records": len(records),
            "processingMs": (sent - handling_began) * 1000,
            "shards": shards,
            "cursor": limits.get("cursor", ""),
        })
        if answer:
            limits, valid_until = answer, sent + answer["validForMs"] / 1000
        clock.sleep(max(0, began + INTERVAL - clock.time()))
