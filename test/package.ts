// `npm run check:package`: installs the package outside the checkout, and uses it as its users do.
// With a git URL as its argument it installs from there, and otherwise from `npm pack`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import manifest from "../package.json" with { type: "json" };

const app = mkdtempSync(join(tmpdir(), "headgate-app-"));
const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true", CDK_OUTDIR: "cdk.out", PORT: "0" };
const run = (command, ...args) =>
  execFileSync(command, args, { cwd: app, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
const install = (...packages) =>
  run("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error", ...packages);
const pinned = (name) => `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8")).version}`;
const compile = (...files) =>
  run(
    "npx",
    "tsc",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "--types",
    "node",
    "--skipLibCheck",
    ...files,
  );

async function step(name, check) {
  await check();
  console.log(`ok: ${name}`);
}

try {
  writeFileSync(join(app, "package.json"), JSON.stringify({ private: true, type: "module" }));

  await step("it installs without CDK", () => {
    if (!process.argv[2]) execFileSync("npm", ["pack", "--silent", "--pack-destination", app]);
    install(process.argv[2] ?? `./headgate-${manifest.version}.tgz`);
    assert(!existsSync(join(app, "node_modules/aws-cdk-lib")));
  });

  await step("headgate serve answers a report and serves the dashboard", async () => {
    const server = spawn(join(app, "node_modules/.bin/headgate"), ["serve"], {
      cwd: app,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    try {
      const [line] = await once(createInterface(server.stdout), "line", { signal: AbortSignal.timeout(60_000) });
      const [url] = /http:\/\/[\d.:]+/.exec(line);
      const body = JSON.stringify({ batchIntervalMs: 1000, records: 1, processingMs: 1 });
      assert((await (await fetch(`${url}/v1/streams/s/groups/g/reports`, { method: "POST", body })).json()).counted);
      assert.match(await (await fetch(url)).text(), /<title>/);
    } finally {
      server.kill();
      await once(server, "exit");
    }
  });

  await step("headgate demo consumes all that it produces", () => run("npx", "headgate", "demo"));

  await step("headgate/client and headgate/server import, with their types", () => {
    install(pinned("typescript"), pinned("@types/node"));
    copyFileSync("examples/own-estimator.ts", join(app, "own-estimator.ts"));
    const source = [
      'import { consume } from "headgate/client";',
      "// @ts-expect-error: it needs options",
      "export const wrong = () => consume();",
      "console.log(typeof consume);",
    ];
    writeFileSync(join(app, "client.ts"), source.join("\n"));
    compile("client.ts", "own-estimator.ts");
    assert.equal(run("node", "client.js").trim(), "function");
  });

  await step("a new CDK app synthesizes with no Docker or bundler, as an ES module and as CommonJS", () => {
    install(pinned("aws-cdk-lib"), pinned("constructs"));
    for (const kind of ["m", "c"]) {
      copyFileSync("examples/stack.ts", join(app, `stack.${kind}ts`));
      compile(`stack.${kind}ts`);
      run("node", `stack.${kind}js`);
      assert.match(readFileSync(join(app, "cdk.out/RateControl.template.json"), "utf8"), /AWS::Lambda::Function/);
      rmSync(join(app, "cdk.out"), { recursive: true });
    }
  });
} finally {
  rmSync(app, { recursive: true });
}
