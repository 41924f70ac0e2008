import { build } from "esbuild";
import { distPath } from "../shared/dist-path.ts";

/** The page, and the script and styles that `headgate tune` puts in its report. */
export const buildDashboard = () =>
  build({
    entryPoints: [
      { in: "cli/dashboard/page/index.html", out: "index" },
      { in: "cli/dashboard/page/icon.svg", out: "icon" },
      { in: "cli/dashboard/page/main.tsx", out: "dashboard" },
      { in: "cli/dashboard/page/dashboard.css", out: "dashboard" },
      { in: "cli/dashboard/report/main.tsx", out: "report" },
      { in: "cli/dashboard/report/report.css", out: "report" },
    ],
    outdir: distPath("dashboard"),
    loader: { ".html": "copy", ".svg": "copy" },
    bundle: true,
    minify: true,
    target: "es2023",
    logLevel: "warning",
  });
