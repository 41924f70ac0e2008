// `npm run install:engines [names]`: installs the large programs that test/engines runs against. All by default.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { findProgram, giveUp, installMissingPackages, run } from "./debian.ts";
import { unpackDebianNode } from "./debian-node.ts";
import {
  type CachedEngine,
  ENGINES_FOLDER,
  engineFolder,
  findNode24,
  findPostgresPrograms,
  findSystemJdk,
  installedMarker,
  isInstalled,
  KAFKA_CLIENT,
  kafkaClientFolder,
  VERSIONS,
} from "./engine-folders.ts";

const NO_MICROMAMBA = `Spark, Flink, kafka-python and Node 24 come from conda-forge, through micromamba, which is not on PATH.
It is a single program. Put it on PATH by one of these ways, then run this command again:
  with Homebrew:  brew install micromamba
  with conda:     conda install -c conda-forge micromamba
  with neither:   follow https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html`;

function installOnce(engine: CachedEngine, install: (folder: string) => void): void {
  if (isInstalled(engine)) return;
  const folder = engineFolder(engine);
  console.log(`Installing ${engine} in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  install(folder);
  writeFileSync(installedMarker(engine), "");
}

const micromamba = (): string => findProgram("micromamba") ?? giveUp(NO_MICROMAMBA);

const MICROMAMBA_FLAGS = [
  "--override-channels",
  "--channel=conda-forge",
  `--root-prefix=${join(ENGINES_FOLDER, "micromamba")}`,
];

function isOnCondaForge(spec: string): boolean {
  const answer = execFileSync(micromamba(), ["search", "--json", ...MICROMAMBA_FLAGS, spec], { encoding: "utf8" });
  return JSON.parse(answer).result.pkgs.length > 0;
}

function installFromCondaForge(engine: CachedEngine, packageName: string, ...flags: string[]): void {
  installOnce(engine, (folder) => {
    const spec = `${packageName}=${VERSIONS[engine]}`;
    run(micromamba(), ["create", "--yes", `--prefix=${folder}`, ...MICROMAMBA_FLAGS, ...flags, spec]);
  });
}

/** Some mirrors of conda-forge lack Node 24 for Arm. If Debian has none either, the other engines are still tested. */
function installNode24(): void {
  if (findNode24()) return;
  if (isOnCondaForge(`nodejs=${VERSIONS.node}`)) {
    installFromCondaForge("node", "nodejs");
    return;
  }
  try {
    installOnce("node", (folder) => unpackDebianNode(folder, VERSIONS.node));
  } catch (error) {
    console.warn(
      `Neither conda-forge nor Debian gave a Node 24, so its tests are SKIPPED. Set NODE_24 to run them. ${error}`,
    );
  }
}

function installJava(): void {
  if (!findSystemJdk()) installFromCondaForge("java", "openjdk");
}

/** From source, since its prebuilt binary comes from outside npm. It holds librdkafka's mock cluster. */
function buildKafkaClient(cwd: string): void {
  installMissingPackages({
    "g++": findProgram("g++") !== undefined,
    make: findProgram("make") !== undefined,
    python3: findProgram("python3") !== undefined,
  });
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, allowScripts: { [KAFKA_CLIENT]: true } }));
  const client = `${KAFKA_CLIENT}@${VERSIONS.kafka}`;
  run("npm", ["install", "--prefix", cwd, "--ignore-scripts", "--no-audit", "--no-fund", client], { cwd });

  // Its bare `make -j` would start a compiler for every file at once.
  const recipe = join(kafkaClientFolder(), "deps/librdkafka.gyp");
  writeFileSync(recipe, readFileSync(recipe, "utf8").replace('"-j"', `"-j${availableParallelism()}"`));
  // Unoptimized code builds faster, and dynamic linking spares a download of OpenSSL's and curl's sources.
  const env = { ...process.env, CFLAGS: "-O0", CKJS_LINKING: "dynamic", npm_config_build_from_source: "true" };
  run("npm", ["rebuild", "--prefix", cwd, KAFKA_CLIENT], { cwd, env });
  run(process.execPath, ["--eval", `require("${KAFKA_CLIENT}")`], { cwd });
}

const INSTALLERS: Record<string, () => void> = {
  node: installNode24,
  spark() {
    installJava();
    installFromCondaForge("spark", "pyspark");
  },
  flink() {
    installJava();
    // Only the jars are wanted, not PyFlink's Python.
    installFromCondaForge("flink", "apache-flink-libraries", "--no-deps");
  },
  kafka: () => installOnce("kafka", buildKafkaClient),
  // Debian's is a version that the Python source refuses.
  "kafka-python": () => installFromCondaForge("kafka-python", "kafka-python", "--no-deps"),
  postgres: () => installMissingPackages({ postgresql: findPostgresPrograms() !== undefined }),
};

const known = Object.keys(INSTALLERS);
const asked = process.argv.slice(2);
const installers = (asked.length > 0 ? asked : known).map(
  (name) => INSTALLERS[name] ?? giveUp(`There is no engine "${name}". Choose from ${known.join(", ")}.`),
);
for (const install of installers) install();
