import { expect, test } from "vitest";
import { pausedWorkers } from "../../../cli/operate/paused-workers.ts";

const NOW = 1_000_000;
const ago = (seconds) => NOW - seconds * 1000;

test.each([
  ["holds its reports", { limitedBy: "estimate", lastReportAt: ago(25) }, "not-told"],
  ["has a long interval", { limitedBy: "estimate", lastReportAt: ago(400), batchIntervalMs: 300_000 }, "not-told"],
  ["was told in answer to a batch", { lastReportAt: ago(1), lastBatchAt: ago(1) }, "finishing"],
  ["has since sent a heartbeat", { lastReportAt: ago(1), lastBatchAt: ago(2) }, "stopped"],
  ["was told, and has been cut off since", { lastReportAt: ago(40), lastBatchAt: ago(40) }, "out-of-touch"],
  ["was never told", { limitedBy: null, state: "silent", lastReportAt: ago(600) }, "out-of-touch"],
  ["has left", { state: "left" }, undefined],
  ["is done", { state: "done" }, undefined],
])("a worker that %s", (_, figures, progress) => {
  const worker = { state: "active", limitedBy: "paused", batchIntervalMs: 1000, lastBatchAt: null, ...figures };
  expect(pausedWorkers({ workers: [worker], judgedAt: NOW })[0]?.progress).toBe(progress);
});
