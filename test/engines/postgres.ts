// A PostgreSQL server of its own, in a temporary folder. It listens only on a socket in that folder.
import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { postgresProgram } from "./engines.ts";

const NOBODY = { uid: 65_534, gid: 65_534 };

/**
 * Returns the options for a `pg` client, and functions that restart the server, and stop it and delete its data. With
 * `primary`, which is such options too, it is a streaming replica of that server.
 */
export function startPostgres(settings = {}, primary = undefined) {
  const folder = mkdtempSync(join(tmpdir(), "headgate-postgres-"));
  // The server refuses to run as root.
  const user = process.getuid?.() === 0 ? NOBODY : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) =>
    execFileSync(postgresProgram(program), ["-D", join(folder, "data"), ...args], { ...user, cwd: folder });
  const options = Object.entries({ listen_addresses: "''", unix_socket_directories: folder, ...settings });

  if (primary)
    run("pg_basebackup", "-h", primary.host, "-U", primary.user, "--write-recovery-conf", "--checkpoint=fast");
  else run("initdb", "--username=postgres", "--auth=trust", "--no-sync");
  const flags = options.map(([key, value]) => `-c ${key}=${value}`).join(" ");
  const start = (...args) => run("pg_ctl", "start", "-l", join(folder, "log"), "-o", flags, ...args);
  start();
  return {
    connection: { host: folder, port: 5432, user: "postgres", database: "postgres" },
    /** It does not block, so that the clients in this process meet the outage. */
    async restart(downMs) {
      run("pg_ctl", "stop", "--mode=fast", "--no-wait");
      await sleep(downMs);
      start("--no-wait");
    },
    stop() {
      run("pg_ctl", "stop", "--mode=immediate");
      rmSync(folder, { recursive: true });
    },
  };
}
