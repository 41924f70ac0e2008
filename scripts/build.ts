import { execSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";
import { buildDashboard } from "./build-dashboard.ts";
import { bundleForLambda, FOR_NODE } from "./bundle.ts";

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  bundleForLambda("functions/api/lambda.ts", "dist/lambda/api"),
  bundleForLambda("functions/watcher/lambda.ts", "dist/lambda/watcher"),
  buildDashboard(),
  build({
    ...FOR_NODE,
    entryPoints: { client: "client/index.ts", cdk: "infra/index.ts", server: "functions/index.ts", cli: "cli/main.ts" },
    outdir: "dist/lib",
    target: "node20",
    packages: "external",
  }),
]);
execSync("tsc -p tsconfig.types.json", { stdio: "inherit" });
