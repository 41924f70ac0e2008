package headgate.spark;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.streaming.StreamingContext;
import org.apache.spark.streaming.scheduler.BatchInfo;
import org.apache.spark.streaming.scheduler.StreamInputInfo;
import org.apache.spark.streaming.scheduler.StreamingListener;
import org.apache.spark.streaming.scheduler.StreamingListenerBatchCompleted;
import org.apache.spark.streaming.scheduler.StreamingListenerBatchSubmitted;
import org.apache.spark.streaming.scheduler.StreamingListenerReceiverStarted;

/** Reports a DStream job's batches, and gives Headgate's rate to its receivers and its direct Kafka streams. */
@SuppressWarnings("deprecation") // Spark has deprecated DStreams as a whole.
public final class DStreamThrottle implements StreamingListener {
  /** One line of the description that a direct Kafka stream gives of its batch. */
  private static final Pattern KAFKA_RANGE =
      Pattern.compile("topic: (\\S+)\tpartition: (\\d+)\toffsets: (\\d+) to (\\d+)");

  /** Spark runs one StreamingContext in a JVM at a time. */
  private static volatile DStreamThrottle attached;

  private final StreamingContext context;
  private final String worker;
  private final long intervalMs;
  private final ServiceClient client;
  private final Set<Integer> receivers = ConcurrentHashMap.newKeySet();
  private final Set<String> shards = ConcurrentHashMap.newKeySet();

  /** Call it before the context starts. The group is such as "orders/billing", and the URL is HEADGATE_URL. */
  public static void attach(StreamingContext context, String group) throws InterruptedException {
    attach(context, group, null);
  }

  public static void attach(StreamingContext context, String group, String url) throws InterruptedException {
    checkSettings(context.sparkContext().getConf());
    DStreamThrottle throttle = new DStreamThrottle(context, new Api(url, group));
    throttle.client.start("/reports", throttle.heartbeat().toString());
    context.addStreamingListener(throttle);
    attached = throttle;
  }

  /** The answer for a {@code PerPartitionConfig}: records a second, or 0 for no limit while limits are only advice. */
  public static long maxRatePerPartition(String topic, int partition) {
    if (attached == null) throw new IllegalStateException("Call DStreamThrottle.attach before the context starts.");
    return attached.rate(topic + "-" + partition);
  }

  private static void checkSettings(SparkConf conf) {
    if (conf.getBoolean("spark.streaming.backpressure.enabled", false)) {
      throw new IllegalStateException("Turn off spark.streaming.backpressure.enabled, or Spark and Headgate would"
          + " overwrite each other's rate.");
    }
    if (conf.getLong("spark.streaming.backpressure.initialRate", 0) <= 0) {
      throw new IllegalStateException("Set spark.streaming.backpressure.initialRate, such as to 100. Without it a"
          + " receiver reads without limit from each of its starts until Headgate's rate reaches it.");
    }
  }

  private DStreamThrottle(StreamingContext context, Api api) {
    this.context = context;
    worker = context.sparkContext().applicationId();
    intervalMs = context.graph().batchDuration().milliseconds();
    client = new ServiceClient(api, worker, intervalMs, ServiceClient.DEFAULT_START_RATE, this::updateReceivers);
  }

  @Override
  public void onReceiverStarted(StreamingListenerReceiverStarted event) {
    int streamId = event.receiverInfo().streamId();
    shards.add(receiverShard(streamId));
    receivers.add(streamId);
    client.post("/reports", heartbeat().toString());
  }

  /** Batches are submitted on time even while none completes, so this is where expired limits are noticed. */
  @Override
  public void onBatchSubmitted(StreamingListenerBatchSubmitted event) {
    updateReceivers();
  }

  @Override
  public void onBatchCompleted(StreamingListenerBatchCompleted event) {
    BatchInfo batch = event.batchInfo();
    ObjectNode report = heartbeat()
        .put("completedAt", (Long) batch.processingEndTime().get())
        .put("records", batch.numRecords())
        .put("processingMs", Math.max(0, (Long) batch.processingDelay().get()))
        .put("schedulingDelayMs", Math.max(0, (Long) batch.schedulingDelay().get()))
        .put("failed", batch.outputOperationInfos().valuesIterator().exists(job -> job.failureReason().isDefined()));
    ObjectNode byShard = (ObjectNode) report.get("shards");
    for (var inputs = batch.streamIdToInputInfo().valuesIterator(); inputs.hasNext(); ) {
      countRecords(inputs.next(), byShard);
    }
    client.post("/reports", report.toString());
  }

  private void countRecords(StreamInputInfo input, ObjectNode byShard) {
    if (receivers.contains(input.inputStreamId())) {
      byShard.putObject(receiverShard(input.inputStreamId())).put("records", input.numRecords());
    }
    Matcher range = KAFKA_RANGE.matcher(input.metadataDescription().getOrElse(() -> ""));
    while (range.find()) {
      long records = Long.parseLong(range.group(4)) - Long.parseLong(range.group(3));
      byShard.putObject(range.group(1) + "-" + range.group(2)).put("records", records);
    }
  }

  private ObjectNode heartbeat() {
    ObjectNode report = Api.JSON.createObjectNode()
        .put("worker", worker)
        .put("batchIntervalMs", intervalMs)
        .put("completedAt", System.currentTimeMillis())
        .put("records", 0)
        .put("processingMs", 0);
    ObjectNode byShard = report.putObject("shards");
    for (String shard : shards) byShard.putObject(shard).put("records", 0);
    return report;
  }

  private void updateReceivers() {
    for (int streamId : receivers) {
      long rate = rate(receiverShard(streamId));
      context.scheduler().receiverTracker().sendRateUpdate(streamId, rate == 0 ? Long.MAX_VALUE : rate);
    }
  }

  /** Spark takes a rate of 0 for no limit, so the least that a shard can be held to is a record a second. */
  private long rate(String shard) {
    Limits limits = client.limits();
    boolean isNew = shards.add(shard);
    if (!limits.isEnforced()) return 0;
    if (isNew) return 1;
    double records =
        limits.shards().isEmpty() ? limits.maxRecords() / shards.size() : limits.shards().getOrDefault(shard, 0L);
    return Math.max(1, (long) (records * 1000 / intervalMs));
  }

  private static String receiverShard(int streamId) {
    return "receiver-" + streamId;
  }
}
