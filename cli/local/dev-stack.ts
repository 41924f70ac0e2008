// All that a Kinesis consumer needs, in memory: the service, a stream, a checkpoints table, and a way to put records in.
import { CreateStreamCommand, KinesisClient, PutRecordsCommand, waitUntilStreamExists } from "@aws-sdk/client-kinesis";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { problemResponse } from "../../functions/api/problem-response.ts";
import { Problem } from "../../shared/contract/problem.ts";
import type { GroupRef } from "../../shared/contract/values.ts";
import { dynamoClient } from "../../shared/store/table.ts";
import { ensureTable } from "./dynamodb.ts";
import { startKinesis } from "./kinesis.ts";
import { localClientConfig } from "./local-aws.ts";
import { startLocalServer } from "./server.ts";

const TABLE = "checkpoints";
/** Kinesis takes 500 records and 5 MB in one call, with their keys. */
const PUT = { records: 500, bytes: 4_000_000, bytesEach: 1_000_000 };
const MAX_BODY_MB = 50;

/** Each line is a record. Without `key`, they are spread over the shards. */
function putRoute(client: KinesisClient, StreamName: string) {
  let count = 0;
  const tooLarge = () => problemResponse(new Problem(413, `Put at most ${MAX_BODY_MB} MB at a time.`));
  return new Hono().post("/records", bodyLimit({ maxSize: MAX_BODY_MB * 1e6, onError: tooLarge }), async (c) => {
    const lines = (await c.req.text()).split(/\r\n?|\n/).flatMap((line) => (line.trim() ? Buffer.from(line) : []));
    if (lines.some(({ length }) => length > PUT.bytesEach)) {
      return problemResponse(new Problem(413, "A line is over 1 MB, which Kinesis refuses. No record was put."));
    }
    for (let next = 0; next < lines.length; ) {
      let bytes = 0;
      const fitting = lines.slice(next, next + PUT.records).filter(({ length }) => {
        bytes += length;
        return bytes <= PUT.bytes;
      });
      const Records = fitting.map((Data) => ({ Data, PartitionKey: c.req.query("key") || `${count++}` }));
      await client.send(new PutRecordsCommand({ StreamName, Records }));
      next += fitting.length;
    }
    return c.json({ put: lines.length });
  });
}

export async function startDevStack({ stream, group }: GroupRef, { port, shards }: { port: number; shards: number }) {
  const kinesis = await startKinesis();
  const client = new KinesisClient(kinesis.clientConfig);
  await client.send(new CreateStreamCommand({ StreamName: stream, ShardCount: shards }));
  await waitUntilStreamExists({ client, minDelay: 0.02, maxDelay: 1, maxWaitTime: 10 }, { StreamName: stream });
  const server = await startLocalServer({
    port,
    runsJobs: true,
    deployment: { streams: [{ name: stream }] },
    kinesis: { clientConfig: kinesis.clientConfig },
    extraRoutes: putRoute(client, stream),
    log: (entry) => entry.level === "info" || console.error(JSON.stringify(entry)),
  }).catch((error) => kinesis.close().then(() => Promise.reject(error)));
  const { region, credentials } = localClientConfig(server.dynamoDbUrl);
  const tables = dynamoClient(localClientConfig(server.dynamoDbUrl));
  await ensureTable(tables, TABLE).finally(() => tables.destroy());

  return {
    url: server.url,
    variables: {
      HEADGATE_URL: server.url,
      HEADGATE_STREAM: stream,
      HEADGATE_GROUP: group,
      HEADGATE_CHECKPOINTS_TABLE: TABLE,
      AWS_ENDPOINT_URL_KINESIS: kinesis.url,
      AWS_ENDPOINT_URL_DYNAMODB: server.dynamoDbUrl,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    },
    async close(): Promise<void> {
      client.destroy();
      await server.close();
      await kinesis.close();
    },
  };
}
