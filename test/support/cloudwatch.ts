// GetMetricData, as late as the real one: a minute's point appears two minutes after that minute has ended.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listen } from "../../cli/local/listen.ts";
import { MINUTE_MS } from "../../shared/time.ts";

const LATE_MS = 2 * MINUTE_MS;

/** `measure(metricStat, from, to)` gives a period's value, or nothing. Each page holds one metric. */
export async function startCloudWatch(now, measure) {
  function answer({ MetricDataQueries, StartTime, EndTime, NextToken = "0" }) {
    const { Id, MetricStat } = MetricDataQueries[NextToken];
    const periodMs = 1000 * MetricStat.Period;
    const points = [];
    const first = 1000 * StartTime - ((1000 * StartTime) % MINUTE_MS);
    for (let at = first; at < 1000 * EndTime && at + MINUTE_MS + LATE_MS <= now(); at += periodMs) {
      const value = measure(MetricStat, at, at + periodMs);
      if (value !== undefined) points.unshift({ at, value });
    }
    const result = {
      Id,
      StatusCode: "Complete",
      Timestamps: points.map(({ at }) => at / 1000),
      Values: points.map(({ value }) => value),
    };
    const next = Number(NextToken) + 1;
    return { MetricDataResults: [result], ...(next < MetricDataQueries.length && { NextToken: String(next) }) };
  }
  const server = await listen(
    createServer(async (request, response) => {
      const isKnown = request.headers["x-amz-target"] === "GraniteServiceVersion20100801.GetMetricData";
      const body = isKnown ? answer(await json(request)) : { __type: "UnknownOperationException" };
      response
        .writeHead(isKnown ? 200 : 400, { "content-type": "application/x-amz-json-1.0" })
        .end(JSON.stringify(body));
    }),
  );
  onTestFinished(server.close);
  return server;
}
