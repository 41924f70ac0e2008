import java.util.SplittableRandom;
import org.apache.spark.streaming.api.java.JavaDStream;

/** An output for a DStream whose batches cost what those of {@link LogSource} do. */
public final class SleepingSink {
  private SleepingSink() {}

  public static void addTo(JavaDStream<String> rows, long rowMs, long slowRowMs, long slowFrom, long slowUntil,
      long jitterMs) {
    rows.foreachRDD((batch, due) -> {
      long beganAt = System.currentTimeMillis();
      boolean isSlow = beganAt >= slowFrom && beganAt < slowUntil;
      // Counting is part of this time, so that a busy machine does not add to it.
      long doneAt = beganAt + batch.count() * (isSlow ? slowRowMs : rowMs);
      // Jobs that run side by side meet the same jitter.
      doneAt += (long) (jitterMs * new SplittableRandom(due.milliseconds()).nextDouble());
      Thread.sleep(Math.max(0, doneAt - System.currentTimeMillis()));
    });
  }
}
