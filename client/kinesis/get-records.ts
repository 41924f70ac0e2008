// One GetRecords call. The SDK's general decoder would take most of a reader's CPU, so the records are decoded here.
import { json } from "node:stream/consumers";
import { GetRecordsCommand, type GetRecordsInput, type KinesisClient } from "@aws-sdk/client-kinesis";
import type { KinesisRecord } from "./source.ts";

/** As JSON has it, or as the SDK gives it if it ever speaks another protocol. */
interface GivenRecord {
  Data?: string | Uint8Array;
  PartitionKey?: string;
  SequenceNumber?: string;
  /** In JSON, epoch seconds. */
  ApproximateArrivalTimestamp?: number | Date;
}

interface HttpAnswer {
  statusCode: number;
  headers: Record<string, string | undefined>;
  body: unknown;
}

/** Takes the records out of a successful answer in JSON, and leaves the rest of it to the SDK. */
async function takeRecords(answer: HttpAnswer): Promise<GivenRecord[] | undefined> {
  if (answer.statusCode !== 200 || !answer.headers["content-type"]?.includes("json")) return undefined;
  const { Records, ...rest } = (await json(answer.body as AsyncIterable<Uint8Array>)) as { Records?: GivenRecord[] };
  answer.body = Buffer.from(JSON.stringify(rest));
  return Records;
}

export async function getRecords(
  client: KinesisClient,
  shard: string,
  input: GetRecordsInput,
  abortSignal: AbortSignal,
) {
  const command = new GetRecordsCommand(input);
  let taken: GivenRecord[] | undefined;
  command.middlewareStack.add(
    (next) => async (call) => {
      const result = await next(call);
      taken = await takeRecords(result.response as HttpAnswer);
      return result;
    },
    { step: "deserialize", priority: "low" },
  );
  const page = await client.send(command, { abortSignal });

  let bytes = 0;
  const records = (taken ?? page.Records ?? []).map((record: GivenRecord): KinesisRecord => {
    const { Data = "", PartitionKey = "", SequenceNumber = "", ApproximateArrivalTimestamp: time = 0 } = record;
    const data = typeof Data === "string" ? Buffer.from(Data, "base64") : Buffer.from(Data);
    const arrivedAt = typeof time === "number" ? new Date(Math.round(1000 * time)) : time;
    bytes += data.length + Buffer.byteLength(PartitionKey);
    return { data, partitionKey: PartitionKey, sequenceNumber: SequenceNumber, shard, arrivedAt };
  });
  return { records, bytes, behindMs: page.MillisBehindLatest ?? 0, next: page.NextShardIterator };
}
