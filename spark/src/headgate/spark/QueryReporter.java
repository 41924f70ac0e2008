package headgate.spark;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.execution.streaming.ProcessingTimeTrigger;
import org.apache.spark.sql.streaming.SourceProgress;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryListener;
import org.apache.spark.sql.streaming.StreamingQueryProgress;

/** Posts a query's progress events as they are, for one of its sources. It must be made on the query's thread. */
final class QueryReporter {
  final long intervalMs;
  final ServiceClient client;

  private final SparkSession session;
  private final StreamingQuery query;
  private final String worker;
  private final String path;
  private final AtomicBoolean hasReported = new AtomicBoolean();
  private long reportedBatchId = -1;
  private boolean hasStarted;

  private final StreamingQueryListener listener = new StreamingQueryListener() {
    @Override
    public void onQueryStarted(QueryStartedEvent event) {}

    @Override
    public void onQueryProgress(QueryProgressEvent event) {
      if (event.progress().runId().equals(query.runId())) report(event.progress());
    }

    @Override
    public void onQueryTerminated(QueryTerminatedEvent event) {}
  };

  QueryReporter(SourceOptions options, SparkSession session, String checkpointLocation) {
    this.session = session;
    query = session.streams().get(session.sparkContext().getLocalProperty("sql.streaming.queryId"));
    intervalMs = findTrigger(query) instanceof ProcessingTimeTrigger trigger && trigger.intervalMs() > 0
        ? trigger.intervalMs()
        : options.batchIntervalMs();
    // A query's id is kept in its checkpoint, and a source's checkpoint folder is named for its place in the query.
    worker = query.id() + "-" + checkpointLocation.substring(checkpointLocation.lastIndexOf('/') + 1);
    path = "/spark-progress?batchIntervalMs=" + intervalMs + "&worker=" + Api.encode(worker);
    client = new ServiceClient(options.api(), worker, intervalMs, options.startRate(), () -> {});
    session.streams().addListener(listener);
  }

  /** By reflection, because the classes on the way have moved between versions of Spark. */
  private static Object findTrigger(StreamingQuery query) {
    try {
      Object execution = query.getClass().getMethod("streamingQuery").invoke(query);
      return execution.getClass().getMethod("trigger").invoke(execution);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException("Headgate cannot find the query's trigger in this version of Spark.", error);
    }
  }

  /** Marks a source's metrics, so that the service finds this source among the query's, and knows that it obeys. */
  Map<String, String> withWorker(Map<String, String> metrics) {
    Map<String, String> marked = new HashMap<>(metrics);
    marked.put("headgateWorker", worker);
    return marked;
  }

  /** Sees to it that something was posted since the last call, since only a report brings new limits. */
  void reportOnce(Offset position, Offset latest) throws InterruptedException {
    // The listener may not have been told yet.
    report(query.lastProgress());
    boolean needsHeartbeat = !hasReported.getAndSet(false);
    if (!hasStarted) client.start(path, heartbeat(position, latest));
    else if (needsHeartbeat) client.post(path, heartbeat(position, latest));
    hasStarted = true;
  }

  /** How many rows this source gave to the last batch. */
  long lastRows() {
    StreamingQueryProgress progress = query.lastProgress();
    return progress == null ? 0 : Arrays.stream(progress.sources())
        .filter(source -> worker.equals(source.metrics().get("headgateWorker")))
        .mapToLong(SourceProgress::numInputRows)
        .sum();
  }

  void close() {
    session.streams().removeListener(listener);
    report(query.lastProgress());
    client.close();
  }

  /** Posts each batch once. The progress of an idle trigger has no "addBatch", and bears the next batch's id. */
  private synchronized void report(StreamingQueryProgress progress) {
    if (progress == null || !progress.durationMs().containsKey("addBatch")) return;
    if (progress.batchId() <= reportedBatchId) return;
    reportedBatchId = progress.batchId();
    hasReported.set(true);
    client.post(path, progress.json());
  }

  /** A progress event of no rows. Unlike Spark's idle event, it shows how far behind a paused query is. */
  private String heartbeat(Offset position, Offset latest) {
    ObjectNode event = Api.JSON.createObjectNode().put("timestamp", System.currentTimeMillis()).put("batchDuration", 0);
    event.putArray("sources").addObject()
        .put("numInputRows", 0)
        .put("startOffset", position.json())
        .put("endOffset", position.json())
        .put("latestOffset", latest == null ? null : latest.json())
        .set("metrics", Api.JSON.valueToTree(withWorker(Map.of())));
    return event.toString();
  }
}
