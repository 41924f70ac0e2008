import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { startService } from "../support/service.ts";
import { headgate } from "./command.ts";

const node = (script) => ["--", process.execPath, "-e", script];

/** Runs the probe until it has logged a line, and returns that with the gauge as it then is. */
async function probe(...args) {
  const { url, ok } = await startService({ now: Date.now });
  await ok("PUT", "/v1/budgets/database", { guards: { p99: { max: 80 } } });
  const command = ["--import", "tsx", "cli/main.ts", "probe", "database", "p99", "--json", "--url", url, ...args];
  const child = spawn(process.execPath, command);
  onTestFinished(() => child.kill());
  const [line] = await once(createInterface(child.stdout), "line");
  const { value } = (await ok("GET", "/v1/budgets/database")).guards.p99;
  child.kill("SIGINT");
  const [code] = await once(child, "exit");
  return { message: JSON.parse(line).message, value, code };
}

test("posts the number that the command prints, and ends cleanly", async () => {
  expect(await probe(...node("console.log(' 12.5 ')"))).toMatchObject({ value: 12.5, code: 0 });
});

test("with --time, posts how long the command took", async () => {
  expect((await probe("--time", ...node("setTimeout(() => console.log(0), 100)"))).value).toBeGreaterThanOrEqual(100);
});

test.each([
  ["fails", node("console.log(1); console.error('no route'); process.exit(2)"), "failed with exit code 2: no route"],
  ["prints nothing, as psql does for null", node(""), "printed nothing"],
  ["prints more than a number", node("console.log('lag\\n3')"), "must print one number"],
  ["does not exist", ["--", "no-such-program"], "cannot be started"],
  ["does not exist, and is timed", ["--time", "--", "no-such-program"], "cannot be started"],
  ["hangs", ["--timeout", "300ms", "--", "sh", "-c", "echo 1; sleep 600"], "did not end in time"],
])("a command that %s is no reading", async (_, args, message) => {
  expect(await probe(...args)).toEqual({ message: expect.stringContaining(message), value: null, code: 0 });
});

test("a timed command that hangs is a reading over the maximum", async () => {
  expect((await probe("--time", "--timeout", "300ms", "--", "sleep", "600")).value).toBeGreaterThan(80);
});

test("guards are set by command, and a probe for one that is missing ends at once", async () => {
  const { url, ok } = await startService({ now: Date.now });
  await headgate(["budget", "set", "database", "500"], { url });
  await headgate(["budget", "set", "database", "--guard", "p99=80", "lag=5"], { url });
  await headgate(["budget", "set", "database", "--unguard", "lag"], { url });
  expect((await ok("GET", "/v1/budgets/database")).rate).toBe(500);
  expect((await headgate(["budget", "set", "database", "700"], { url })).stdout).toMatch(
    /700 records.*p99 +silent +- +80/s,
  );
  expect(await headgate(["probe", "database", "lag", "--", "true"], { url })).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('has no guard "lag"'),
  });
});
