// What Lambda gives a function for a Kinesis event source mapping, and what it takes back.
import type { KinesisRecord } from "../kinesis/options.ts";

/** The fields that are read. `KinesisStreamEvent` of @types/aws-lambda fits it. */
export interface KinesisEvent {
  Records: {
    /** The shard's id, a colon and the sequence number. */
    eventID: string;
    eventSourceARN: string;
    kinesis: { data: string; partitionKey: string; sequenceNumber: string; approximateArrivalTimestamp: number };
  }[];
}

export interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

/** Lambda sends the named record again, and all that follow it. */
export interface BatchResponse {
  batchItemFailures: { itemIdentifier: string }[];
}

export function decodeEvent(event: KinesisEvent): KinesisRecord[] {
  if (!Array.isArray(event?.Records) || !event.Records.every((each) => each?.kinesis && each.eventID?.includes(":"))) {
    throw new TypeError("lambdaHandler takes the events of a Kinesis event source mapping, and this is not one.");
  }
  const records: KinesisRecord[] = event.Records.map(({ eventID, kinesis }) => ({
    data: Buffer.from(kinesis.data, "base64"),
    partitionKey: kinesis.partitionKey,
    sequenceNumber: kinesis.sequenceNumber,
    shard: eventID.slice(0, eventID.indexOf(":")),
    arrivedAt: new Date(Math.round(kinesis.approximateArrivalTimestamp * 1000)),
  }));
  // With enhanced fan-out Lambda unpacks an aggregate itself, and its parts share one sequence number.
  for (const [index, record] of records.entries()) {
    const before = records[index - 1];
    if (before?.sequenceNumber !== record.sequenceNumber || before.shard !== record.shard) continue;
    before.subSequenceNumber ??= 0;
    record.subSequenceNumber = before.subSequenceNumber + 1;
  }
  return records;
}

/** With enhanced fan-out, the ARN goes on to name the consumer. */
export const findStreamName = ({ Records }: KinesisEvent): string | undefined =>
  Records[0]?.eventSourceARN?.split("/")[1];
