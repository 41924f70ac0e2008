// The demo in a terminal, and as JSON.
import { styleText } from "node:util";
import { amount, duration } from "../../shared/format.ts";
import { clamp } from "../../shared/numbers.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { table } from "../layout.ts";
import type { View } from "./run.ts";
import { MAX_APP_MS, SIDES, type SideReading } from "./story.ts";

const SECONDS_A_ROW = 3;
const BAR = { width: 7, fullAppMs: 280, fullLagMs: 10 * SECOND_MS };
const CELL_WIDTH = BAR.width + 9;
/** Billing's records wait for a batch or two in any case. */
const USUAL_LAG_MS = 3 * SECOND_MS;

// Before Node 22, styleText adds colours even when the output is not a terminal.
const applyStyle = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;

function bar(ms: number, fullMs: number, mostMs: number): string {
  const length = clamp(Math.ceil((BAR.width * ms) / fullMs), 0, BAR.width);
  const filled = applyStyle(ms > mostMs ? "red" : "green", "█".repeat(length));
  return `${filled}${applyStyle("dim", "·".repeat(BAR.width - length))} ${duration(ms).padEnd(CELL_WIDTH - BAR.width - 1)}`;
}

const bars = ({ appMs, billingLagMs }: SideReading): string =>
  bar(appMs, BAR.fullAppMs, MAX_APP_MS) + bar(billingLagMs, BAR.fullLagMs, USUAL_LAG_MS);

const row = (first: string, plain: string, headgate: string): string =>
  `${first.padStart(5)}  ${plain.padEnd(2 * CELL_WIDTH)} │ ${headgate}`.trimEnd();

export function createTextView(): View {
  let page = "";
  let hasEnded = false;
  return {
    start(url) {
      page = applyStyle("cyan", `${url}/#/demo`);
      console.log(`${applyStyle("bold", "Headgate demo")}: two minutes, all on this machine. Its charts are at ${page}

An app shares its database with billing and a backfill. The same load runs twice,
on two simulated databases. On the left, each consumer reads as fast as it can.
On the right, Headgate has been told two things: the app's p99 should stay under
${MAX_APP_MS} ms, and billing comes first.

${applyStyle("bold", row("", SIDES.plain, SIDES.headgate))}`);
    },
    act({ caption }) {
      const headings = "the app's p99".padEnd(CELL_WIDTH) + "billing's lag".padEnd(CELL_WIDTH);
      console.log(`\n${applyStyle("bold", caption)}\n${applyStyle("dim", row("", headings, headings))}`);
    },
    reading({ second, plain, headgate }) {
      if (!hasEnded && second % SECONDS_A_ROW === 0) console.log(row(`${second} s`, bars(plain), bars(headgate)));
    },
    end({ plain, headgate, wasInterrupted }) {
      hasEnded = true;
      if (wasInterrupted) return;
      const both = (describe: (side: typeof plain) => string) => [plain, headgate].map(describe);
      const lines = table([
        ["", SIDES.plain, SIDES.headgate],
        [`The app was over ${MAX_APP_MS} ms for`, ...both(({ secondsOver }) => `${secondsOver} s`)],
        ["Billing's worst lag", ...both(({ worstBillingLagMs }) => duration(worstBillingLagMs))],
        ["Rows of the backfill", ...both(({ backfillRows }) => amount(backfillRows))],
      ]);
      console.log(
        `\n${lines.join("\n")}\n\nBoth keep running, and so does the dashboard at ${page}\nCtrl-C ends the demo.`,
      );
    },
  };
}

const createJsonPrinter = (type: string) => (fields: object) => console.log(JSON.stringify({ type, ...fields }));

export const jsonView: View = {
  start: (url) => createJsonPrinter("start")({ url }),
  act: ({ name, caption }) => createJsonPrinter("act")({ name, caption }),
  reading: createJsonPrinter("reading"),
  end: createJsonPrinter("result"),
};
