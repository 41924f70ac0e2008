package headgate.spark;

import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.streaming.Offset;

/**
 * Lets one source of a query read its limit once in each interval. Intervals are counted from the epoch, as Spark's
 * triggers are, so only a query without a timed trigger ever has to wait. It runs on the query's thread.
 */
final class QueryThrottle {
  private static final long MAX_PATIENCE_MS = 1000;
  /**
   * A source that reads this far past its limit, this often in a row, ignores it. Less can be innocent: each partition
   * gives at least a row, and Spark counts a row again for each action on it.
   */
  private static final long OVERREAD_FACTOR = 20;
  private static final long OVERREAD_ROWS = 10_000;
  private static final int MOST_OVERREADS = 3;

  private final QueryReporter reporter;
  private final long intervalMs;
  /** The numbers of the last interval in which limits were taken, and of the last in which rows were read. */
  private long currentInterval = -1;
  private long usedInterval = -1;
  /** What may be read in the current interval. Its fraction carries over to the next. */
  private double credit;
  private Offset latestOffset;
  /** The limit of the last turn, if it was enforced and rows were read under it. */
  private OptionalLong usedLimit = OptionalLong.empty();
  private int overreads;
  private Map<String, String> turnMetrics = Map.of();

  QueryThrottle(SourceOptions options, SparkSession session, String checkpointLocation) {
    reporter = new QueryReporter(options, session, checkpointLocation);
    intervalMs = reporter.intervalMs;
  }

  /**
   * Returns the rows that may be read now, or nothing if limits are only advice.
   *
   * @param mustRead whether to wait for a limit above 0
   */
  OptionalLong awaitTurn(Offset start, boolean mustRead) {
    usedLimit.ifPresent(this::checkObeyed);
    long askedAt = System.currentTimeMillis();
    Limits limits;
    try {
      limits = refresh(start);
      while (limits.isEnforced() && (usedInterval == currentInterval || (mustRead && credit < 1))) {
        Thread.sleep(intervalMs - System.currentTimeMillis() % intervalMs);
        limits = refresh(start);
      }
    } catch (InterruptedException stopped) {
      // Spark stops a query by interrupting it. This is one of the exceptions that it takes for a clean stop.
      throw new UncheckedIOException(new InterruptedIOException("The query was stopped."));
    }
    turnMetrics = Map.of(
        "headgateMaxRows", Long.toString((long) credit),
        "headgateLimitedBy", limits.limitedBy(),
        "headgateWaitedMs", Long.toString(Math.max(0, System.currentTimeMillis() - askedAt)));
    return limits.isEnforced() ? OptionalLong.of((long) credit) : OptionalLong.empty();
  }

  /** A turn that found nothing to read does not use up its interval. */
  void endTurn(OptionalLong limit, boolean hasRead, Offset latest) {
    usedLimit = hasRead ? limit : OptionalLong.empty();
    if (hasRead) usedInterval = currentInterval;
    latestOffset = latest;
  }

  /** For the progress event, where the user and the service read them. */
  Map<String, String> metrics() {
    return reporter.withWorker(turnMetrics);
  }

  void close() {
    reporter.close();
  }

  private void checkObeyed(long limit) {
    long rows = reporter.lastRows();
    overreads = rows > OVERREAD_FACTOR * limit + OVERREAD_ROWS ? overreads + 1 : 0;
    if (overreads < MOST_OVERREADS) return;
    throw new IllegalStateException("Headgate cannot throttle this source, which read " + rows + " rows under a limit of "
        + limit + ". Read it directly, and post its progress events to have it watched.");
  }

  /** In a new interval, reports and takes new limits. */
  private Limits refresh(Offset position) throws InterruptedException {
    if (System.currentTimeMillis() / intervalMs == currentInterval) return reporter.client.limits();
    reporter.reportOnce(position, latestOffset);
    // After a late batch the next one starts at once. A short wait keeps it from being just as large.
    reporter.client.awaitAnswers(Math.min(MAX_PATIENCE_MS, intervalMs / 10));
    currentInterval = System.currentTimeMillis() / intervalMs;
    Limits limits = reporter.client.limits();
    credit = credit % 1 + limits.maxRecords();
    return limits;
  }
}
