// One run of the user's command. It has no shell unless it asks for one, so its arguments stay as they were given.
import { spawn } from "node:child_process";
import { once } from "node:events";

/** More than any number needs, and enough of an error to show its cause. */
const MAX_OUTPUT = 2000;

export interface Outcome {
  /** What it printed, if it succeeded. */
  output?: string;
  /** Otherwise, what went wrong. */
  problem?: string;
}

export async function runCommand(
  [program = "", ...args]: string[],
  timeoutMs: number,
  stop: AbortSignal,
): Promise<Outcome> {
  const ending = new AbortController();
  const { signal } = ending;
  const end = () => ending.abort();
  const timer = setTimeout(end, timeoutMs);
  stop.addEventListener("abort", end);
  // In a process group of its own, so that whatever a script has started can be ended with it.
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], detached: true });
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      printed[stream] = (printed[stream] + text).slice(0, MAX_OUTPUT);
    });
  }
  try {
    const [code, endedBy] = await once(child, "close", { signal });
    if (code === 0) return { output: printed.stdout.trim() };
    return {
      problem: `failed with ${endedBy ?? `exit code ${code}`}: ${printed.stderr.trim() || "it gave no reason"}`,
    };
  } catch (error) {
    if (!signal.aborted || child.pid === undefined)
      return { problem: `cannot be started: ${(error as Error).message}` };
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
    child.stdout.destroy();
    child.stderr.destroy();
    return { problem: "did not end in time" };
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", end);
  }
}
