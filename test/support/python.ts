import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";
import { PYTHON } from "../../scripts/install/debian.ts";

/** Puts the package on the path, and leaves no bytecode in the tree. */
export const PYTHON_ENV = { PYTHONPATH: "python", PYTHONDONTWRITEBYTECODE: "1", no_proxy: "*" };

export const python = (args, env = {}) =>
  promisify(execFile)(PYTHON, args, { env: { ...process.env, ...PYTHON_ENV, ...env } });

export const startPython = (args, env = {}) => startProgram(PYTHON, args, { ...PYTHON_ENV, ...env });

/** A script that runs until it is stopped, or the test ends. `done` rejects with its log if it fails. */
export function startProgram(program, args, env = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const script = {
    child,
    lines: [],
    log: "",
    done: once(child, "close").then(([code]) => (code === 0 ? undefined : Promise.reject(new Error(script.log)))),
    stop: () => child.kill() && script.done,
  };
  script.done.catch(() => {});
  createInterface(child.stdout).on("line", (line) => script.lines.push(line));
  child.stderr.on("data", (text) => {
    script.log += text;
  });
  return script;
}

/** Waits for what another process does. The limit is far off, so that a busy machine fails no test. */
export const until = (condition, timeout = 60_000) => vi.waitUntil(condition, { timeout, interval: 50 });
