// The commands print through this file, so that no control character in a user's text reaches the terminal.
import { printable, printableLines } from "../shared/printable.ts";

/** Prints the value as JSON, or else the lines that describe it. */
export function print(value: unknown, { json }: { json?: boolean }, describe: () => string[]): void {
  console.log(json ? printableLines(JSON.stringify(value, null, 2)) : describe().map(printable).join("\n"));
}

/** Prints to standard error, so that the result stays fit for a script. */
export const warn = (message: string): void => console.error(printable(message));

/** Says where a server listens. Its JSON is one line, since log lines follow. */
export function announce(url: string, { json }: { json?: boolean }, lines: string[]): void {
  console.log(json ? JSON.stringify({ url }) : lines.map(printable).join("\n"));
}

export interface LogLine {
  level: "info" | "error";
  message: string;
  group?: string;
}

/** For a command that runs until it is stopped. */
export const createLogger =
  ({ json }: { json?: boolean }) =>
  (entry: LogLine): void => {
    const at = new Date().toISOString();
    const line = json
      ? JSON.stringify({ at, ...entry })
      : `${at} ${entry.group ? `${entry.group}: ` : ""}${entry.message}`;
    (entry.level === "error" && !json ? console.error : console.log)(printable(line));
  };

/** Progress is shown only once the work has taken this long. */
const QUIET_MS = 1000;

/** Runs `work`, and shows on stderr each message that it passes to `say`. */
export async function withProgress<T>(work: (say: (doing: string) => void) => Promise<T>): Promise<T> {
  const { default: yoctoSpinner } = await import("yocto-spinner");
  const spinner = yoctoSpinner({ handleSignals: false });
  let nextAt = performance.now() + QUIET_MS;
  let shown: string | undefined;
  try {
    return await work((doing) => {
      if (doing === shown || performance.now() < nextAt) return;
      shown = doing;
      nextAt = performance.now() + (process.stderr.isTTY ? 0 : QUIET_MS);
      if (!process.stderr.isTTY) console.error(printable(doing));
      else spinner.start().text = printable(doing);
    });
  } finally {
    spinner.stop();
  }
}

/** Resolves at the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export const waitForStopSignal = (): Promise<unknown> =>
  new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
