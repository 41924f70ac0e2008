"""Calls the example listeners as PySpark does, with no Spark installed. The argument is a progress event."""
import json
import sys
from types import SimpleNamespace as Object

sys.dont_write_bytecode = True
sys.path.insert(0, "examples/spark")
sys.modules["pyspark.sql.streaming"] = Object(StreamingQueryListener=object)
sys.modules["pyspark.streaming.listener"] = Object(StreamingListener=object)

from dstream_listener import HeadgateBatchListener
from structured_listener import HeadgateListener

event = json.loads(sys.argv[1])
listener = HeadgateListener("orders", "billing", 2000)
listener.onQueryStarted(Object(name="billing", id="mine"))
listener.onQueryProgress(Object(progress=Object(name="billing", id="mine", json=sys.argv[1])))
listener.onQueryProgress(Object(progress=Object(name="other", id="other", json="never sent")))
listener.onQueryIdle(Object(id="mine", runId="run", timestamp=event["idleAt"]))

batch = Object(
    processingEndTime=lambda: event["idleAt"],
    numRecords=lambda: 5000,
    processingDelay=lambda: 700,
    schedulingDelay=lambda: 13,
)
HeadgateBatchListener("orders", "search", 1000).onBatchCompleted(Object(batchInfo=lambda: batch))
