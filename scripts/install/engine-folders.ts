import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { findProgram } from "./debian.ts";

/** Outside the checkout, so that every clone on a machine shares one copy. */
export const ENGINES_FOLDER =
  process.env.HEADGATE_ENGINES ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "headgate", "engines");

export const VERSIONS = {
  node: "24",
  spark: "4.1.2",
  flink: "2.2.0",
  kafka: "1.11.1",
  "kafka-python": "2.3.0",
  java: "17",
};

export type CachedEngine = keyof typeof VERSIONS;

export const KAFKA_CLIENT = "@confluentinc/kafka-javascript";

/** Kafka's client is a native module, which loads only in the major version of Node that it was built for. */
export function engineFolder(engine: CachedEngine): string {
  const suffix = engine === "kafka" ? `-abi${process.versions.modules}` : "";
  return join(ENGINES_FOLDER, `${engine}-${VERSIONS[engine]}${suffix}`);
}

/** Written last, so that an interrupted installation is started again. */
export const installedMarker = (engine: CachedEngine): string => join(engineFolder(engine), ".installed");

export const isInstalled = (engine: CachedEngine): boolean => existsSync(installedMarker(engine));

export const kafkaClientFolder = (): string => join(engineFolder("kafka"), "node_modules", KAFKA_CLIENT);

/** The Node that Lambda runs: the one that NODE_24 names, this very process's, or the installed one. */
export function findNode24(): string | undefined {
  if (process.env.NODE_24) return process.env.NODE_24;
  if (process.versions.node.startsWith(`${VERSIONS.node}.`)) return process.execPath;
  return isInstalled("node") ? join(engineFolder("node"), "bin/node") : undefined;
}

/** The folder of `initdb` and `postgres`. Debian keeps it off PATH, under the major version. */
export function findPostgresPrograms(): string | undefined {
  const root = "/usr/lib/postgresql";
  const newestFirst = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  const initdb =
    newestFirst.map((version) => join(root, version, "bin/initdb")).find((path) => existsSync(path)) ??
    findProgram("initdb");
  return initdb && dirname(initdb);
}

/** The machine's own JDK, if it is one that both Spark and Flink run on. */
export function findSystemJdk(): string | undefined {
  const javac = process.env.JAVA_HOME ? join(process.env.JAVA_HOME, "bin/javac") : findProgram("javac");
  if (!javac || !existsSync(javac)) return undefined;
  const { stdout } = spawnSync(javac, ["-version"], { encoding: "utf8" });
  return /^javac (17|21)\b/.test(stdout) ? dirname(dirname(realpathSync(javac))) : undefined;
}
