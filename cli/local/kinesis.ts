// An embedded Kinesis, in memory. Each call passes through a function that can change its answer or refuse it.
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

type Page = { Records?: { ApproximateArrivalTimestamp: number }[]; NextShardIterator?: string };

/** kinesalite always reports a lag of 0. This reports the age of the first record that a page leaves unread. */
const withLag =
  (forward: Call): Call =>
  async (operation, input) => {
    const answer: Page = await forward(operation, input);
    if (operation !== "GetRecords" || !answer.Records?.length || !answer.NextShardIterator) return answer;
    const { Records: [unread] = [] }: Page = await forward(operation, {
      ShardIterator: answer.NextShardIterator,
      Limit: 1,
    });
    const ageMs = unread ? Math.max(1, Math.round(Date.now() - 1000 * unread.ApproximateArrivalTimestamp)) : 0;
    return { ...answer, MillisBehindLatest: ageMs };
  };

/** Idle connections stay open: in a busy process, the server could close one just as a client reuses it. */
const listenWithoutIdleTimeout = (server: Server) => listenForSdks(Object.assign(server, { keepAliveTimeout: 0 }));

export async function startKinesis(amend: (forward: Call) => Call = withLag, now = Date.now) {
  const store = await listenWithoutIdleTimeout(
    kinesalite({ createStreamMs: 0, deleteStreamMs: 0, updateStreamMs: 0, shardLimit: MAX_SHARDS }),
  );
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
  const front = await listenWithoutIdleTimeout(
    createServer((request, response) => {
      const operation = String(request.headers["x-amz-target"]).split(".")[1] ?? "";
      json(request)
        .then((input) => call(operation, input as Fields))
        .then((answer) => {
          const status = answer.__type === "InternalFailure" ? 500 : answer.__type ? 400 : 200;
          response
            .writeHead(status, { "Content-Type": JSON_PROTOCOL, Date: new Date(now()).toUTCString() })
            .end(JSON.stringify(answer));
        })
        .catch(() => response.destroy());
    }),
  );
  return {
    url: front.url,
    /**
     * This server does not speak HTTP/2, the SDK's default for Kinesis. Each client gets an HTTP/1 handler of its own.
     */
    get clientConfig() {
      return { ...localClientConfig(front.url), requestHandler: new NodeHttpHandler() };
    },
    async close() {
      await front.close();
      await store.close();
    },
  };
}
