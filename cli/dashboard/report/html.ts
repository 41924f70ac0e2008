import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { distPath } from "../../../shared/dist-path.ts";
import type { TuneResult } from "../../tune/result.ts";

const built = (file: string) => readFile(distPath("dashboard", file), "utf8");
const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** One file that needs no server and no network. */
export async function reportHtml(result: TuneResult): Promise<string> {
  const [script, styles] = await Promise.all([built("report.js"), built("report.css")]);
  // With no "<" in it, no text in the data can end its element.
  const data = JSON.stringify(result).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(styles)}">
<title>Headgate tuning report</title>
<style>${styles}</style>
<body>
<noscript>This report needs JavaScript.</noscript>
<main></main>
<script type="application/json" id="result">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
