import { execSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import manifest from "../package.json" with { type: "json" };
import { bundleDashboard, bundleForLambda, bundleLibrary } from "./bundle.ts";
import { bundledPackages, copyDeclarations, licenceNotices } from "./bundled-packages.ts";

rmSync("dist", { recursive: true, force: true });
const [library, ...others] = await Promise.all([
  bundleLibrary("dist/lib"),
  bundleForLambda("functions/api/lambda.ts", "dist/lambda/api"),
  bundleForLambda("functions/watcher/lambda.ts", "dist/lambda/watcher"),
  bundleForLambda("functions/registrar/lambda.ts", "dist/lambda/registrar"),
  bundleDashboard("dist/dashboard"),
]);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(bundledPackages([library, ...others])));

execSync("tsc -p tsconfig.types.json", { stdio: "inherit" });
const entryTypes = Object.values(manifest.exports).flatMap((entry) => (typeof entry === "string" ? [] : entry.types));
const reachedTypes = execSync(`tsc --ignoreConfig --module nodenext --listFilesOnly ${entryTypes.join(" ")}`);
copyDeclarations(String(reachedTypes).trim().split(/\r?\n/), bundledPackages([library]), "dist/types");
