import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test, vi } from "vitest";
import { play } from "../../cli/demo/play.ts";
import { createTextView } from "../../cli/demo/views.ts";
import { EXIT } from "../../cli/failure.ts";
import { listen } from "../../cli/local/listen.ts";
import { startSimulation } from "../simulation/simulation.ts";

async function takenPort() {
  const { url, close } = await listen(createServer());
  onTestFinished(close);
  return new URL(url).port;
}

function startCommand(args, env = {}) {
  const child = spawn(process.execPath, ["--import", "tsx", "cli/main.ts", "demo", ...args], {
    env: { ...process.env, ...env },
    detached: true,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, exit: once(child, "exit"), errors: child.stderr.toArray().then((chunks) => chunks.join("")) };
}

test("in its story, Headgate spares the app and billing, and the backfill goes on", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const { clock, api, workerOptions } = await startSimulation(1);
  const { url, fetch } = workerOptions();
  const options = { connection: { url, fetch, clock }, staysUp: false, signal: new AbortController().signal };
  const healths = [];
  const text = createTextView();
  function reading(each) {
    text.reading(each);
    if (each.second === 110)
      void api
        .group("orders", "billing")
        .getStatus()
        .then(({ health }) => healths.push(health));
  }
  const { plain, headgate } = await clock.finish(play({ ...text, reading }, options), 130_000);
  expect(plain.secondsOver).toBeGreaterThan(100);
  expect(headgate.secondsOver).toBeLessThan(15);
  expect(headgate.worstBillingLagMs).toBeLessThan(plain.worstBillingLagMs / 2);
  expect(headgate.backfillRows).toBeGreaterThan(plain.backfillRows / 4);
  expect(healths).toEqual(["ok"]);
  expect(log.mock.calls.join("\n")).toMatch(/A backfill starts.* 12 s .*The database slows.*Billing's worst lag/s);
});

test("with its usual port taken it serves on another, prints JSON, and stops at Ctrl-C", async () => {
  const { child, exit, errors } = startCommand(["--json"], { PORT: await takenPort() });
  const lines = [];
  for await (const line of createInterface(child.stdout)) {
    lines.push(JSON.parse(line));
    if (lines.length !== 3) continue;
    expect((await (await fetch(`${lines[0].url}/demo`)).json()).readings).not.toEqual([]);
    // As a terminal does, to the whole group, which includes the process that compiles the source.
    process.kill(-child.pid, "SIGINT");
  }
  expect(lines.slice(0, 3).map(({ type }) => type)).toEqual(["start", "act", "reading"]);
  expect(lines.at(-1)).toMatchObject({ type: "result", wasInterrupted: true });
  expect([await exit, await errors]).toEqual([[130, null], ""]);
});

test("a port that was asked for and is taken is an error", async () => {
  const { exit, errors } = startCommand(["--port", await takenPort()]);
  expect([await exit, await errors]).toEqual([[EXIT.badInput, null], expect.stringContaining("is in use")]);
});
