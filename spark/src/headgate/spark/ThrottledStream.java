package headgate.spark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.AcceptsLatestSeenOffset;
import org.apache.spark.sql.connector.read.streaming.CompositeReadLimit;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.connector.read.streaming.ReadAllAvailable;
import org.apache.spark.sql.connector.read.streaming.ReadLimit;
import org.apache.spark.sql.connector.read.streaming.ReadMaxRows;
import org.apache.spark.sql.connector.read.streaming.ReadMinRows;
import org.apache.spark.sql.connector.read.streaming.ReportsSourceMetrics;
import org.apache.spark.sql.connector.read.streaming.SupportsAdmissionControl;
import org.apache.spark.sql.connector.read.streaming.SupportsTriggerAvailableNow;

/** At each trigger Spark asks a stream where the batch ends. This one adds Headgate's limit to the question. */
final class ThrottledStream
    implements MicroBatchStream, SupportsTriggerAvailableNow, ReportsSourceMetrics, AcceptsLatestSeenOffset {
  private final MicroBatchStream stream;
  /** The same object as {@code stream}. */
  private final SupportsAdmissionControl admission;
  private final QueryThrottle throttle;
  private boolean endsWhenNothingIsRead;

  ThrottledStream(MicroBatchStream stream, SupportsAdmissionControl admission, QueryThrottle throttle) {
    this.stream = stream;
    this.admission = admission;
    this.throttle = throttle;
  }

  @Override
  public Offset latestOffset(Offset start, ReadLimit limit) {
    if (limit instanceof ReadAllAvailable) {
      throw new IllegalStateException("Headgate cannot throttle a query that runs as one batch."
          + " Use Trigger.AvailableNow, with sources that all support it.");
    }
    OptionalLong maxRows = throttle.awaitTurn(start, endsWhenNothingIsRead);
    ReadLimit ownLimit = admission.getDefaultReadLimit();
    // The source is asked even when nothing may be read. That keeps its lag current, and Kafka's source fails if it is
    // asked for its latest offset or its metrics first. A limit of 0 would not do: Kafka's may round it up.
    Offset end =
        admission.latestOffset(start, maxRows.isEmpty() ? ownLimit : cap(ownLimit, Math.max(1, maxRows.getAsLong())));
    if (maxRows.orElse(1) == 0) end = start;
    throttle.endTurn(maxRows, end != null && !end.equals(start), admission.reportLatestOffset());
    return end;
  }

  /** Never "all available", so that Spark passes that to {@link #latestOffset} only when it runs a single batch. */
  @Override
  public ReadLimit getDefaultReadLimit() {
    return cap(admission.getDefaultReadLimit(), Long.MAX_VALUE);
  }

  /**
   * Keeps the lower of the two maximums, and the user's own minimum. But a query that ends at its first empty batch
   * cannot wait for a minimum: the rows that the limited batches have left over would never be read.
   */
  private ReadLimit cap(ReadLimit limit, long maxRows) {
    List<ReadLimit> kept = new ArrayList<>();
    long most = maxRows;
    for (ReadLimit part : limit instanceof CompositeReadLimit all ? all.getReadLimits() : new ReadLimit[] {limit}) {
      boolean isDropped = part instanceof ReadAllAvailable || (part instanceof ReadMinRows && endsWhenNothingIsRead);
      if (part instanceof ReadMaxRows own) most = Math.min(most, own.maxRows());
      else if (!isDropped) kept.add(part);
    }
    kept.add(ReadLimit.maxRows(most));
    return kept.size() == 1 ? kept.get(0) : ReadLimit.compositeLimit(kept.toArray(ReadLimit[]::new));
  }

  @Override
  public void prepareForTriggerAvailableNow() {
    if (!(stream instanceof SupportsTriggerAvailableNow source)) {
      throw new IllegalStateException(stream + " does not support Trigger.AvailableNow.");
    }
    source.prepareForTriggerAvailableNow();
    endsWhenNothingIsRead = true;
  }

  @Override
  public Map<String, String> metrics(Optional<Offset> latestConsumedOffset) {
    Map<String, String> metrics = new HashMap<>(throttle.metrics());
    if (stream instanceof ReportsSourceMetrics source) metrics.putAll(source.metrics(latestConsumedOffset));
    return metrics;
  }

  @Override
  public void stop() {
    try {
      throttle.close();
    } finally {
      stream.stop();
    }
  }

  @Override
  public void setLatestSeenOffset(Offset offset) {
    if (stream instanceof AcceptsLatestSeenOffset source) source.setLatestSeenOffset(offset);
  }

  @Override
  public Offset latestOffset() {
    throw new UnsupportedOperationException("A throttled stream must be given a start and a limit.");
  }

  @Override
  public Offset reportLatestOffset() {
    return admission.reportLatestOffset();
  }

  @Override
  public InputPartition[] planInputPartitions(Offset start, Offset end) {
    return stream.planInputPartitions(start, end);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return stream.createReaderFactory();
  }

  @Override
  public Offset initialOffset() {
    return stream.initialOffset();
  }

  @Override
  public Offset deserializeOffset(String json) {
    return stream.deserializeOffset(json);
  }

  @Override
  public void commit(Offset end) {
    stream.commit(end);
  }

  @Override
  public String toString() {
    return stream.toString();
  }
}
