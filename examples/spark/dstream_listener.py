import json

from headgate_post import post
from pyspark.streaming.listener import StreamingListener


class HeadgateBatchListener(StreamingListener):
    def __init__(self, stream, group, batch_ms):
        self.path, self.batch_ms = f"/v1/streams/{stream}/groups/{group}/reports", batch_ms

    def onBatchCompleted(self, event):
        batch = event.batchInfo()
        report = {
            "completedAt": batch.processingEndTime(),
            "batchIntervalMs": self.batch_ms,
            "records": batch.numRecords(),
            "processingMs": batch.processingDelay(),
            "schedulingDelayMs": batch.schedulingDelay(),
        }
        post(self.path, json.dumps(report))
