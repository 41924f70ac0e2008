"""A Spark driver that a test steers. Each input line is [function, arguments] in JSON, and gets one line in answer."""
import json
import sys

from headgate.dstream import BatchListener
from headgate.spark import QueryListener
from pyspark.sql import SparkSession
from pyspark.streaming import StreamingContext
from pyspark.streaming.listener import StreamingListener

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("WARN")
queries = {}
contexts = []
batches = []


def warm_up():
    """Loads Spark's classes, so that a benchmark's first batches are not the slowest."""
    spark.range(10).write.format("noop").mode("append").save()


def start_query(name, format, options, trigger, checkpoint, listen_url=None):
    if listen_url:
        spark.streams.addListener(QueryListener("orders", name, trigger_ms=10_000, url=listen_url))
    writer = spark.readStream.format(format).options(**options).load().writeStream.queryName(name).format("noop")
    queries[name] = (writer.trigger(**trigger) if trigger else writer).option("checkpointLocation", checkpoint).start()


def inspect_query(name):
    query = queries[name]._jsq
    is_active, error = query.isActive(), query.exception()
    return {
        "isActive": is_active,
        "error": error.get().getMessage() if error.isDefined() else None,
        "progress": [json.loads(progress.json()) for progress in query.recentProgress()],
    }


def stop_query(name):
    queries[name].stop()


class Recorder(StreamingListener):
    def onBatchCompleted(self, event):
        batch = event.batchInfo()
        batches.append({
            "records": batch.numRecords(),
            "dueAt": batch.batchTime().milliseconds(),
            "startedAt": batch.processingStartTime(),
            "completedAt": batch.processingEndTime(),
        })


def start_dstream(name, batch_ms, port=None, throttle_url=None, listen_url=None, cost=None):
    """Reads lines from the port, or else the direct Kafka stand-in. `cost` has the options that LogSource has."""
    ssc = StreamingContext(spark.sparkContext, batch_ms / 1000)
    if port:
        times = [(cost or {}).get(option, 0) for option in ("rowMs", "slowRowMs", "slowFrom", "slowUntil", "jitterMs")]
        ssc._jvm.SleepingSink.addTo(ssc.socketTextStream("127.0.0.1", port)._jdstream, *times)
    else:
        ssc._jvm.DirectStream.addTo(ssc._jssc.ssc())
    if throttle_url:
        ssc._jvm.headgate.spark.DStreamThrottle.attach(ssc._jssc.ssc(), f"orders/{name}", throttle_url)
    if listen_url:
        ssc.addStreamingListener(BatchListener("orders", name, batch_ms, url=listen_url))
    batches.clear()
    ssc.addStreamingListener(Recorder())
    ssc.start()
    contexts.append(ssc)


def attach_with_setting(setting, value, url):
    conf = spark.sparkContext._jsc.sc().conf()
    before = conf.get(setting, "false")
    conf.set(setting, value)
    try:
        start_dstream("mistaken", 1000, throttle_url=url)
    finally:
        conf.set(setting, before)


def inspect_dstream():
    return list(batches)


def stop_dstream():
    contexts.pop().stop(stopSparkContext=False)


for line in sys.stdin:
    function, arguments = json.loads(line)
    try:
        answer = {"value": globals()[function](**arguments)}
    except Exception as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
spark.stop()
