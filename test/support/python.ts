import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs python3, or the one that PYTHON names, leaving no bytecode in the tree. */
export const python = (args, env = {}) =>
  promisify(execFile)(process.env.PYTHON ?? "python3", ["-B", ...args], {
    env: { ...process.env, PYTHONPATH: "examples:test/client", no_proxy: "*", ...env },
  });
