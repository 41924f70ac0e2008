import { type BuildOptions, build } from "esbuild";

export const FOR_NODE = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  logLevel: "warning",
} satisfies BuildOptions;

/** With the SDK inside, so that Lambda runs the version that was tested. */
export const bundleForLambda = (entryPoint: string, outdir: string) =>
  build({
    ...FOR_NODE,
    entryPoints: { index: entryPoint },
    outdir,
    outExtension: { ".js": ".mjs" },
    target: "node20",
    minify: true,
    mainFields: ["module", "main"],
    // For the CommonJS libraries among the dependencies.
    banner: { js: 'import{createRequire as requireFor}from"node:module";const require=requireFor(import.meta.url);' },
  });
