// `npm run check:package`: installs the package outside the checkout, and uses it as its users do.
// With a git URL as its argument it installs from there, and otherwise from `npm pack`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { startLocalServer } from "../cli/local/server.ts";
import manifest from "../package.json" with { type: "json" };
import { gatewayEvent, invoke, lambdaEnvironment } from "./support/lambda.ts";

const MAX_MEGABYTES = 50;
const MAX_PACKAGES = 65;
const OLD_FOLDER = "test/fixtures/format-1-folder";
const GROUP = "/v1/streams/orders/groups/billing";

const app = mkdtempSync(join(tmpdir(), "headgate-app-"));
const headgate = join(app, "node_modules/.bin/headgate");
const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true", CDK_OUTDIR: "cdk.out", PORT: "0" };
const inApp = { cwd: app, env, stdio: ["ignore", "pipe", "inherit"] };
const read = (file) => readFileSync(join(app, file), "utf8");
const run = (command, ...args) => execFileSync(command, args, { ...inApp, encoding: "utf8" });
// npm picks the newest release that supports this Node. With --engine-strict, it fails if some dependency has none.
const install = (...packages) =>
  run("npm", "install", "--engine-strict", "--no-audit", "--no-fund", "--loglevel=error", ...packages);
const pinned = (name) => `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8")).version}`;

function compile(...args) {
  const flags = "--strict --module nodenext --target es2023 --types node".split(" ");
  execFileSync("npx", ["tsc", ...flags, ...args], { ...inApp, stdio: "inherit" });
}

/** Runs a command that serves until it is stopped, and gives its URL to `use`. */
async function whileServing(args, use) {
  const server = spawn(headgate, [...args, "--json"], inApp);
  const exited = once(server, "exit");
  try {
    const [line] = await once(createInterface(server.stdout), "line", { signal: AbortSignal.timeout(60_000) });
    await use(JSON.parse(line).url);
  } finally {
    server.kill();
    await exited;
  }
}

async function step(name, check) {
  const note = await check();
  console.log(`ok: ${name}${note ? ` (${note})` : ""}`);
}

try {
  writeFileSync(join(app, "package.json"), JSON.stringify({ private: true, type: "module" }));

  await step(`it installs without CDK, in at most ${MAX_MEGABYTES} MB and ${MAX_PACKAGES} packages`, () => {
    if (!process.argv[2]) execFileSync("npm", ["pack", "--silent", "--pack-destination", app]);
    install(process.argv[2] ?? `./headgate-${manifest.version}.tgz`);
    assert(!existsSync(join(app, "node_modules/aws-cdk-lib")));
    const megabytes = (Number.parseInt(run("du", "-sk", "node_modules"), 10) * 1024) / 1e6;
    const packages = Object.keys(JSON.parse(read("node_modules/.package-lock.json")).packages).length;
    const size = `${megabytes.toFixed(1)} MB on disk, ${packages} packages`;
    assert(megabytes <= MAX_MEGABYTES && packages <= MAX_PACKAGES, size);
    return size;
  });

  await step("it carries the licences of the libraries that it bundles", () => {
    const notices = read("node_modules/headgate/dist/THIRD-PARTY-NOTICES.txt");
    for (const name of ["zod", "dynalite", "preact", "@aws-sdk/client-sns"]) assert(notices.includes(`\n${name} `));
    assert.match(notices, /Permission is hereby granted/);
  });

  await step("serve opens the first release's data folder, and the other commands work against it", async () => {
    cpSync(`${OLD_FOLDER}/data`, join(app, ".headgate"), { recursive: true });
    const stored = JSON.parse(readFileSync(`${OLD_FOLDER}/answers.json`, "utf8"));
    await whileServing(["serve"], async (url) => {
      const ask = (...args) => JSON.parse(run(headgate, ...args, "--url", url, "--json"));
      assert.deepEqual(ask("policy", "get", "orders/billing").overrides, stored.policy);

      const body = JSON.stringify({ batchIntervalMs: 1000, records: 1, processingMs: 1 });
      assert((await (await fetch(`${url}/v1/streams/s/groups/g/reports`, { method: "POST", body })).json()).counted);
      assert(ask("limits", "s/g").rate > 0);
      ask("budget", "set", "database", "500");
      assert.equal(ask("budget", "database").rate, 500);
      ask("mute", "s/g", "1h");
      assert(ask("policy", "get", "s/g").overrides.alarms.mutedUntil > Date.now());
      assert(Array.isArray(ask("history", "s/g").incidents));
      assert.match(await (await fetch(url)).text(), /<title>/);

      await whileServing(["dashboard", "--url", url], async (dashboard) => {
        assert.match(await (await fetch(dashboard)).text(), /<title>/);
        assert.equal((await (await fetch(`${dashboard}/v1/streams/s/groups/g/status`)).json()).workers.length, 1);
      });
    });
  });

  await step("every command loads", () => {
    const commands = [...run(headgate, "--help").matchAll(/^ {2}(?!help|headgate)([a-z][a-z-]+) /gm)];
    for (const [, name] of commands) assert.match(run(headgate, name, "--help"), /^Usage: headgate/);
    return `${commands.length} of them`;
  });

  await step("it carries the sources of the Spark jar and of the Python package", () => {
    const service = "spark/resources/META-INF/services/org.apache.spark.sql.sources.DataSourceRegister";
    for (const path of [
      service,
      "spark/src/headgate/spark/ServiceClient.java",
      "python/pyproject.toml",
      "python/headgate/loop.py",
    ]) {
      assert.equal(read(`node_modules/headgate/${path}`), readFileSync(path, "utf8"));
    }
  });

  await step("tune reads a history and writes its report", () => {
    cpSync("test/fixtures/spark/dstream-batches.jsonl", join(app, "batches.jsonl"));
    run(headgate, "tune", "batches.jsonl", "--html", "report.html");
    assert.match(read("report.html"), /<script/);
  });

  await step("headgate/client and headgate/server import, and every type that they refer to is there", () => {
    install(pinned("typescript"), pinned("@types/node"), pinned("esbuild"), "--ignore-scripts");
    cpSync("examples/own-estimator.ts", join(app, "own-estimator.ts"));
    const source = `
      import { consume, type Report } from "headgate/client";
      // @ts-expect-error: it needs options
      export const call = () => consume();
      // @ts-expect-error: a report's type comes from its schema, which takes a number
      export const records: Report["records"] = "many";
      console.log(typeof consume);`;
    writeFileSync(join(app, "client.ts"), source);
    compile("client.ts", "own-estimator.ts");
    assert.equal(run("node", "client.js").trim(), "function");
    assert.equal(run("node", "--print", 'typeof require("headgate/server").createHandler').trim(), "function");
  });

  await step("a consumer can be bundled as CommonJS", () => {
    run("npx", "esbuild", "client.js", "--bundle", "--platform=node", "--log-level=error", "--outfile=client.cjs");
    assert.equal(run("node", "client.cjs").trim(), "function");
  });

  await step("the manual's Lambda function handles an event, once it is bundled", async () => {
    for (const file of ["lambda.ts", "database.ts"]) cpSync(`examples/${file}`, join(app, file));
    const flags = "--bundle --platform=node --minify --log-level=warning --outfile=lambda.cjs".split(" ");
    run("npx", "esbuild", "lambda.ts", ...flags);
    const kinesis = { data: btoa("tea"), sequenceNumber: "1", partitionKey: "ada", approximateArrivalTimestamp: 1.7e9 };
    const event = JSON.stringify({ Records: [{ eventID: "shardId-000000000000:1", kinesis }] });
    const call = `require("./lambda.cjs").handler(${event}, { getRemainingTimeInMillis: () => 60000 }).then(console.log)`;
    await whileServing(["serve"], (url) => {
      assert.equal(run("env", `HEADGATE_URL=${url}`, "node", "--eval", call), "tea\n{ batchItemFailures: [] }\n");
    });
  });

  await step("the manual's unit tests pass with no service", () => {
    cpSync("examples/handler.test.ts", join(app, "handler.test.mts"));
    compile("handler.test.mts");
    return [...run("node", "--test-reporter=tap", "handler.test.mjs").matchAll(/^ +duration_ms: (\d+)/gm)]
      .map(([, ms]) => `${ms} ms`)
      .join(", ");
  });

  await step("kafkaSource says what to install", () => {
    const open = `require("headgate/client").kafkaSource({ brokers: ["127.0.0.1:1"] }).open({})`;
    assert.match(
      run("node", "--eval", `${open}.catch((error) => console.log(error.message))`),
      /npm install @confluentinc/,
    );
  });

  await step("an estimator that is bundled as the manual says answers a report", async () => {
    run("sh", "-c", /^npx esbuild .*?(?=\n```)/ms.exec(readFileSync("docs/deploy.md", "utf8"))[0]);
    const local = await startLocalServer({ log() {} });
    try {
      const call = (...request) =>
        invoke(join(app, "api"), gatewayEvent(...request), lambdaEnvironment(local.dynamoDbUrl));
      await call("PUT", `${GROUP}/policy`, { estimator: "follow-lag" });
      const report = { batchIntervalMs: 1000, records: 100, processingMs: 100, shards: { a: { lagRecords: 6000 } } };
      assert.equal(JSON.parse((await call("POST", `${GROUP}/reports`, report)).result.body).rate, 200);
    } finally {
      await local.close();
    }
  });

  await step("a new CDK app synthesizes with no Docker or bundler, as an ES module and as CommonJS", () => {
    install(pinned("aws-cdk-lib"), pinned("constructs"));
    for (const kind of ["m", "c"]) {
      cpSync("examples/stack.ts", join(app, `stack.${kind}ts`));
      compile("--skipLibCheck", `stack.${kind}ts`);
      run("node", `stack.${kind}js`);
      assert.match(read("cdk.out/RateControl.template.json"), /AWS::Lambda::Function/);
      rmSync(join(app, "cdk.out"), { recursive: true });
    }
    cpSync("examples/scaled-service.ts", join(app, "scaled.ts"));
    compile("--skipLibCheck", "scaled.ts");
    run("node", "scaled.js");
    assert.match(read("cdk.out/Billing.template.json"), /AWS::ApplicationAutoScaling::ScalingPolicy/);
  });

  await step("demo plays its story, and Headgate spares the app", () => {
    const { plain, headgate: guarded } = JSON.parse(run(headgate, "demo", "--json").trim().split("\n").at(-1));
    assert.ok(guarded.secondsOver < plain.secondsOver / 2, JSON.stringify({ plain, guarded }));
  });
} finally {
  rmSync(app, { recursive: true });
}
