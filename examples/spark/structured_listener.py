import json

from headgate_post import post
from pyspark.sql.streaming import StreamingQueryListener


class HeadgateListener(StreamingQueryListener):
    """Reports the query whose queryName is `group`."""

    def __init__(self, stream, group, trigger_ms):
        self.group, self.query_id = group, None
        self.path = f"/v1/streams/{stream}/groups/{group}/spark-progress?batchIntervalMs={trigger_ms}"

    def onQueryStarted(self, event):
        if event.name == self.group:
            self.query_id = event.id

    def onQueryProgress(self, event):
        if event.progress.name == self.group:
            self.query_id = event.progress.id
            post(self.path, event.progress.json)

    def onQueryIdle(self, event):
        if event.id == self.query_id:
            post(self.path, json.dumps({"runId": str(event.runId), "timestamp": event.timestamp}))

    def onQueryTerminated(self, event):
        pass
