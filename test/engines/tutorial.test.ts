// Runs the commands of docs/tutorial.md, as they are written there, against a real PostgreSQL.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { postgresProgram } from "./engines.ts";
import { startPostgres } from "./postgres.ts";

const PATIENCE = { timeout: 120_000, interval: 1000 };

const commands = [...readFileSync("docs/tutorial.md", "utf8").matchAll(/```sh\n(.*?)\n```/gs)].flatMap(([, block]) =>
  block.split("\n"),
);

/** A folder that has what the tutorial uses of a checkout, so that the test leaves the real one as it is. */
function makeCheckout() {
  const folder = mkdtempSync(join(tmpdir(), "headgate-tutorial-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(resolve("dist/lib/cli.js"), join(folder, "node_modules/.bin/headgate"));
  symlinkSync(resolve("examples"), join(folder, "examples"));
  return folder;
}

/** One terminal: what a command exports holds for those after it, and one that ends in `&` goes on running. */
function openTerminal(cwd, variables) {
  const options = { cwd, env: { ...process.env, ...variables } };
  let exports = "";
  return async (command) => {
    if (command.startsWith("export ")) exports += `${command}\n`;
    if (!command.endsWith("&")) {
      // `status` exits with its verdict, so only what is printed counts.
      const { stdout, code = 0 } = await promisify(execFile)("bash", ["-c", exports + command], options).catch(
        (end) => end,
      );
      expect(command.includes(" status ") ? code > 3 : code !== 0, command).toBe(false);
      return stdout;
    }
    const job = spawn("bash", ["-c", exports + command.slice(0, -1)], { ...options, detached: true, stdio: "ignore" });
    onTestFinished(() => process.kill(-job.pid, "SIGKILL") && once(job, "exit"));
    return "";
  };
}

test("the tutorial ends with a backfill that a guard holds back", async () => {
  const { connection, stop } = startPostgres();
  onTestFinished(stop);
  const folder = makeCheckout();
  const type = openTerminal(folder, {
    PGHOST: connection.host,
    PGUSER: connection.user,
    PORT: "0",
    PATH: `${dirname(postgresProgram("psql"))}:${process.env.PATH}`,
  });
  /** What the tutorial says that a command prints, once the reader has waited for it. */
  const promised = {
    "node examples/tutorial/app.mjs": /^\d+\n$/,
    "npx headgate status orders/backfill": /limited by +estimate/,
    "npx headgate budget database": /^database: \d\d(\.\d)? records a second, set by guard:app-latency\./,
  };
  expect(commands).toEqual(expect.arrayContaining(Object.keys(promised)));

  for (const command of commands) {
    if (command.startsWith("export "))
      await expect.poll(() => existsSync(join(folder, ".headgate/dev.env")), PATIENCE).toBe(true);
    if (promised[command]) await expect.poll(() => type(command), PATIENCE).toMatch(promised[command]);
    else await type(command);
  }
  expect(Number(await type('psql -Atc "select count(*) from orders"'))).toBeGreaterThan(500);
});
