// Where each engine is on this machine. `npm run install:engines` installs them.
// Kafka's client needs no path: tests in this folder import "@confluentinc/kafka-javascript" by name.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import {
  engineFolder,
  findPostgresPrograms,
  findSystemJdk,
  isInstalled,
} from "../../scripts/install/engine-folders.ts";

export { findNode24 } from "../../scripts/install/engine-folders.ts";

function missing(name) {
  throw new Error(`This test needs ${name}. Install it with: npm run install:engines ${name}`);
}

const installed = (name) => (isInstalled(name) ? engineFolder(name) : missing(name));

export function jdk() {
  const home = findSystemJdk() ?? join(engineFolder("java"), "lib/jvm");
  return { home, java: join(home, "bin/java"), javac: join(home, "bin/javac") };
}

/** A Python that has PySpark, the environment that keeps Spark on loopback, and the class path of Spark's jars. */
export function spark() {
  const python = join(installed("spark"), "bin/python");
  const home = execFileSync(python, ["-c", "import pyspark; print(pyspark.__path__[0])"], { encoding: "utf8" }).trim();
  const env = { JAVA_HOME: jdk().home, SPARK_HOME: home, PYSPARK_PYTHON: python, SPARK_LOCAL_IP: "127.0.0.1" };
  return { python, env, classPath: join(home, "jars/*") };
}

/** The environment of a Python that finds both Headgate and a recent kafka-python. */
export const withKafkaPython = () => ({ PYTHONPATH: `python:${installed("kafka-python")}` });

export const flink = () => ({ classPath: join(installed("flink"), "pyflink/lib/*") });

/** The path of one of PostgreSQL's programs, such as `initdb`. The server refuses to run as root. */
export const postgresProgram = (name) => join(findPostgresPrograms() ?? missing("postgres"), name);
