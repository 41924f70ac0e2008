import java.io.InterruptedIOException;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.connector.read.streaming.*;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Stands in for Spark's Kafka source, with its offsets, its limits and its strictness about the order of calls.
 *
 * <p>"backlogs" gives each partition's rows, and "rowsPerSecond" how fast each grows. A batch takes "rowMs" for each
 * row, or "slowRowMs" if it starts between the times "slowFrom" and "slowUntil". With "ownMaximum", it reads
 * that many rows whatever its limit.
 */
public class LogSource implements TableProvider {
  private static final StructType SCHEMA = new StructType().add("value", "long");

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return SCHEMA;
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> properties) {
    return new LogTable();
  }

  private static final class LogTable implements SupportsRead {
    @Override
    public String name() {
      return "log";
    }

    @Override
    @SuppressWarnings("deprecation")
    public StructType schema() {
      return SCHEMA;
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.MICRO_BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return () -> new Scan() {
        @Override
        public StructType readSchema() {
          return SCHEMA;
        }

        @Override
        public MicroBatchStream toMicroBatchStream(String checkpointLocation) {
          return new LogStream(options);
        }
      };
    }
  }

  private static final class Offsets extends Offset {
    final long[] byPartition;

    Offsets(long[] byPartition) {
      this.byPartition = byPartition;
    }

    long total() {
      return Arrays.stream(byPartition).sum();
    }

    @Override
    public String json() {
      return IntStream.range(0, byPartition.length)
          .mapToObj(index -> "\"" + index + "\":" + byPartition[index])
          .collect(Collectors.joining(",", "{\"orders\":{", "}}"));
    }
  }

  private record Rows(long count, long doneAt) implements InputPartition {}

  private static final class LogStream implements MicroBatchStream, SupportsTriggerAvailableNow, ReportsSourceMetrics {
    private final CaseInsensitiveStringMap options;
    private final long[] backlogs;
    private final long openedAt = System.currentTimeMillis();
    private boolean isEndFixed;
    private Offsets latest;
    private ReadLimit lastLimit;

    LogStream(CaseInsensitiveStringMap options) {
      this.options = options;
      backlogs = Arrays.stream(options.get("backlogs").split(",")).mapToLong(Long::parseLong).toArray();
    }

    @Override
    public ReadLimit getDefaultReadLimit() {
      long most = options.getLong("maxOffsetsPerTrigger", 0);
      long least = options.getLong("minOffsetsPerTrigger", 0);
      if (least == 0) return most == 0 ? ReadLimit.allAvailable() : ReadLimit.maxRows(most);
      ReadLimit minimum = ReadLimit.minRows(least, 900_000);
      return most == 0 ? minimum : ReadLimit.compositeLimit(new ReadLimit[] {minimum, ReadLimit.maxRows(most)});
    }

    @Override
    public Offset latestOffset(Offset start, ReadLimit limit) {
      long arrived = options.getLong("rowsPerSecond", 0) * (System.currentTimeMillis() - openedAt) / 1000;
      if (latest == null || !isEndFixed) latest = new Offsets(Arrays.stream(backlogs).map(n -> n + arrived).toArray());
      lastLimit = limit;
      Offsets from = (Offsets) start;
      long waiting = latest.total() - from.total();
      long most = Long.MAX_VALUE;
      for (ReadLimit part : limit instanceof CompositeReadLimit all ? all.getReadLimits() : new ReadLimit[] {limit}) {
        // As in Kafka's source, this one overrides any other part.
        if (part instanceof ReadAllAvailable) return latest;
        if (part instanceof ReadMinRows minimum && waiting < minimum.minRows()) return start;
        if (part instanceof ReadMaxRows maximum) most = maximum.maxRows();
      }
      if (options.containsKey("ownMaximum")) most = options.getLong("ownMaximum", 0);
      if (waiting <= most) return latest;
      long[] end = from.byPartition.clone();
      for (int index = 0; index < end.length; index++) {
        long lag = latest.byPartition[index] - end[index];
        end[index] += Math.min(lag, Math.max(1, most * lag / waiting));
      }
      return new Offsets(end);
    }

    /** Like Kafka's, it throws if no batch has been asked for yet. */
    @Override
    public Offset reportLatestOffset() {
      return new Offsets(latest.byPartition);
    }

    @Override
    public Map<String, String> metrics(Optional<Offset> consumed) {
      return Map.of("lastLimit", String.valueOf(lastLimit));
    }

    @Override
    public InputPartition[] planInputPartitions(Offset start, Offset end) {
      long count = ((Offsets) end).total() - ((Offsets) start).total();
      long now = System.currentTimeMillis();
      boolean isSlow = now >= options.getLong("slowFrom", 0) && now < options.getLong("slowUntil", 0);
      double rowMs = options.getDouble(isSlow ? "slowRowMs" : "rowMs", 0);
      return new InputPartition[] {new Rows(count, now + (long) (count * rowMs))};
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
      return partition -> new RowReader((Rows) partition);
    }

    @Override
    public void prepareForTriggerAvailableNow() {
      isEndFixed = true;
    }

    @Override
    public Offset initialOffset() {
      return new Offsets(new long[backlogs.length]);
    }

    @Override
    public Offset deserializeOffset(String json) {
      String[] offsets = json.replaceAll("\"\\w+\":|[{}]", "").split(",");
      return new Offsets(Arrays.stream(offsets).mapToLong(Long::parseLong).toArray());
    }

    @Override
    public Offset latestOffset() {
      throw new UnsupportedOperationException();
    }

    @Override
    public void commit(Offset end) {}

    @Override
    public void stop() {}
  }

  private static final class RowReader implements PartitionReader<InternalRow> {
    private final Rows rows;
    private long read;

    RowReader(Rows rows) {
      this.rows = rows;
    }

    @Override
    public boolean next() throws InterruptedIOException {
      try {
        if (read == 0) Thread.sleep(Math.max(0, rows.doneAt() - System.currentTimeMillis()));
      } catch (InterruptedException stopped) {
        throw new InterruptedIOException();
      }
      return read++ < rows.count();
    }

    @Override
    public InternalRow get() {
      return new GenericInternalRow(new Object[] {read});
    }

    @Override
    public void close() {}
  }
}
