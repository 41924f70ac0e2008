package headgate.spark;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadPoolExecutor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Posts a worker's reports on a thread of its own, so that no batch waits for the service, and keeps its limits. */
final class ServiceClient {
  /** Records a second until the service first answers, if it is down at the start. */
  static final double DEFAULT_START_RATE = 10;

  private static final Logger LOG = LoggerFactory.getLogger(ServiceClient.class);
  /** Only the newest batches say anything of the sink as it is now. */
  private static final int MAX_UNSENT = 4;

  private record Answer(Limits limits, long expiresAtNanos) {}

  private final Api api;
  private final String worker;
  private final long intervalMs;
  private final Runnable afterReport;
  private final ThreadPoolExecutor sender = new ThreadPoolExecutor(
      1, 1, 0, MILLISECONDS, new ArrayBlockingQueue<>(MAX_UNSENT), ServiceClient::daemon,
      new ThreadPoolExecutor.DiscardOldestPolicy());
  private volatile Answer answer;
  private volatile boolean isFailing;
  private volatile CountDownLatch lastReportDone = new CountDownLatch(0);

  /** @param afterReport runs once each posted report has been answered, or has failed */
  ServiceClient(Api api, String worker, long intervalMs, double startRate, Runnable afterReport) {
    this.api = api;
    this.worker = worker;
    this.intervalMs = intervalMs;
    this.afterReport = afterReport;
    answer = new Answer(Limits.atStart(startRate), System.nanoTime());
  }

  /** Sends the first report and waits for it. Throws if the answer shows a mistake in the set-up. */
  void start(String path, String report) throws InterruptedException {
    if (send(path, report) instanceof Api.Refusal refusal) throw new IllegalStateException(refusal.getMessage());
  }

  void post(String path, String report) {
    CountDownLatch done = new CountDownLatch(1);
    lastReportDone = done;
    sender.execute(() -> {
      try {
        send(path, report);
        afterReport.run();
      } catch (InterruptedException stopped) {
        Thread.currentThread().interrupt();
      } finally {
        done.countDown();
      }
    });
  }

  /** Gives the reports under way this long to be answered. During an outage it does not wait. */
  void awaitAnswers(long patienceMs) throws InterruptedException {
    if (!isFailing) lastReportDone.await(patienceMs, MILLISECONDS);
  }

  /** The limits in force now. */
  Limits limits() {
    Answer last = answer;
    return System.nanoTime() - last.expiresAtNanos() < 0 ? last.limits() : last.limits().fallback(intervalMs);
  }

  /** Sends what is left, and frees the worker's share. If that fails, the share is freed when its lease runs out. */
  void close() {
    try {
      awaitAnswers(Api.TIMEOUT.toMillis());
      if (!isFailing) api.call("DELETE", "/workers?worker=" + Api.encode(worker), "");
    } catch (IOException error) {
      LOG.warn("Cannot leave Headgate's group: {}", error.toString());
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    } finally {
      sender.shutdownNow();
    }
  }

  /** Returns what went wrong, or null. */
  private IOException send(String path, String report) throws InterruptedException {
    long sentAt = System.nanoTime();
    try {
      var json = api.call("POST", path, report);
      answer = new Answer(Limits.parse(json), sentAt + MILLISECONDS.toNanos(json.path("validForMs").asLong()));
      if (isFailing) LOG.warn("Headgate answers again.");
      isFailing = false;
      return null;
    } catch (IOException error) {
      if (!isFailing) {
        LOG.warn("Cannot report to Headgate. Once its limits expire, the job reads {} records a second. {}",
            answer.limits().fallbackRate(), error.toString());
      }
      isFailing = true;
      return error;
    }
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "headgate-client");
    thread.setDaemon(true);
    return thread;
  }
}
