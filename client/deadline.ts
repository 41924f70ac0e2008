const STEPS = 10;

/**
 * Runs `call` with a signal that aborts after `ms`. The time is counted in steps, so that a handler which blocks the
 * event loop uses up one of them, and an answer that arrived meanwhile is not taken for an outage.
 */
export async function within<Answer>(ms: number, call: (signal: AbortSignal) => Promise<Answer>): Promise<Answer> {
  const deadline = new AbortController();
  let stepsLeft = STEPS;
  const timer = setInterval(() => {
    if (--stepsLeft === 0) deadline.abort(new DOMException(`The deadline of ${ms} ms passed`, "TimeoutError"));
  }, ms / STEPS);
  try {
    return await call(deadline.signal);
  } finally {
    clearInterval(timer);
  }
}
