// An embedded Kinesis, in memory. Each call passes through a function that can mend or refuse it.
import { createServer, type Server } from "node:http";
import { json } from "node:stream/consumers";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import kinesalite from "kinesalite";
import { listenForSdks, localClientConfig } from "./local-aws.ts";

type Fields = Record<string, unknown>;

/** One call of Kinesis's JSON protocol. An answer with a `__type` is an error. */
export type Call = (operation: string, input: Fields) => Promise<Fields>;

const JSON_PROTOCOL = "application/x-amz-json-1.1";
const MAX_SHARDS = 100_000;

/** kinesalite says that every reader is up to date. A full page is taken to be behind by its last record's age. */
const withLag =
  (forward: Call): Call =>
  async (operation, input) => {
    const answer = await forward(operation, input);
    if (operation !== "GetRecords" || answer.__type) return answer;
    const last = (answer.Records as { ApproximateArrivalTimestamp: number }[])[Number(input.Limit) - 1];
    const ageMs = last ? Math.round(Date.now() - 1000 * last.ApproximateArrivalTimestamp) : 0;
    return { ...answer, MillisBehindLatest: Math.max(0, ageMs) };
  };

/** In a busy process, closing an idle connection races with its next call. */
const serve = (server: Server) => listenForSdks(Object.assign(server, { keepAliveTimeout: 0 }));

export async function startKinesis(amend: (forward: Call) => Call = withLag) {
  const store = await serve(kinesalite({ createStreamMs: 0, updateStreamMs: 0, shardLimit: MAX_SHARDS }));
  const call = amend(async (operation, input) => {
    const headers = {
      "Content-Type": JSON_PROTOCOL,
      "X-Amz-Target": `Kinesis_20131202.${operation}`,
      "X-Amz-Date": "20260101T000000Z",
      Authorization: "AWS4-HMAC-SHA256 Credential=local, SignedHeaders=host, Signature=local",
    };
    const response = await fetch(store.url, { method: "POST", headers, body: JSON.stringify(input) });
    return JSON.parse((await response.text()) || "{}");
  });
  const front = await serve(
    createServer((request, response) => {
      const operation = String(request.headers["x-amz-target"]).split(".")[1] ?? "";
      json(request)
        .then((input) => call(operation, input as Fields))
        .then((answer) => {
          const status = answer.__type === "InternalFailure" ? 500 : answer.__type ? 400 : 200;
          response.writeHead(status, { "Content-Type": JSON_PROTOCOL }).end(JSON.stringify(answer));
        })
        .catch(() => response.destroy());
    }),
  );
  return {
    url: front.url,
    /** The SDK's default for Kinesis is HTTP/2, which this server does not speak. Each read gives a new handler. */
    get clientConfig() {
      return { ...localClientConfig(front.url), requestHandler: new NodeHttpHandler() };
    },
    async close() {
      await front.close();
      await store.close();
    },
  };
}
