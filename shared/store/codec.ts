// Stored values are deflated JSON. That keeps a worker's item under the 1 KB that one write unit pays for,
// and keeps floats clear of DynamoDB's narrower number range.
import { deflateRawSync, inflateRawSync } from "node:zlib";

export const FORMAT_VERSION = 1;

// Part of the format: never change it. It spares each item the spelling out of its field names.
const dictionary = Buffer.from(
  [
    '"bytes":["sinkMs":["gcMs":["checkpointMs":["failed":["lagMs":["lowLagMs":["shardId-000000000000","shardId-00000000',
    '"maxRatePerWorker":"maxRatePerShard":"maxRatePerGroup":"initialRate":"budget":"minRate":"pid""kinesis"',
    '"leases":[{"pool":"group#budget#stream#","terms":"","rates":[],"sufficed":false,"renewAt":,"until":}],"recordBytes":',
    '{"lineage":"","seenAt":17,"reportedAt":18,"batchAt":,"intervalMs":1000,',
    '"control":{"estimator":"adaptive","state":"AAAAAAAAAAAAAAAAAAAAAA==","rate":,"turn":},"settings":{},"settingsAt":,"archived":,"leases":[],',
    '"granted":{"rate":,"maxRecords":,"limitedBy":"estimate"},"ownInterval":true,"usage":,"writeId":"',
    '","detail":{"shards":{"id":["0","1","2","3","4","5","6","7","8","9","10","11","12","13","14","15"],"records":[',
    ']}},"minutes":{"at":[],"spanMs":[],"batches":[],"records":[],"processingMs":[],"smallRecords":[],"smallMs":[',
    '],"limit":[],"allowed":[],"swing":[],"heldMs":[],"lagRecords":[],"lowLagRecords":[],"lowDelayMs":[0]},',
    '"batches":{"records":[],"processingMs":[],"schedulingDelayMs":[0,0,0,0],"completedAt":[],"batchIntervalMs":[',
    '1000,1000],"lagRecords":[],"rate":[],"maxRecords":[],"limitedBy":["estimate","estimate"]}}',
  ].join(""),
);

// A small chunk comes from Node's buffer pool. The default would allocate 16 KB at each call.
const options = { dictionary, chunkSize: 4000 };

export const encode = (value: unknown): Buffer => deflateRawSync(JSON.stringify(value), options);

export const decode = <T>(bytes: Uint8Array, maxOutputLength?: number): T =>
  JSON.parse(inflateRawSync(bytes, { ...options, maxOutputLength }).toString());

export type Columns<Row> = { [Field in keyof Row]?: (Row[Field] | null)[] };

/** Like values side by side deflate to about half the size of whole rows. */
export function toColumns<Row extends object>(rows: readonly Row[]): Columns<Row> {
  const columns: Columns<Row> = {};
  rows.forEach((row, index) => {
    for (const field in row) {
      if (row[field] === undefined) continue;
      columns[field] ??= new Array(rows.length).fill(null);
      columns[field][index] = row[field];
    }
  });
  return columns;
}

/** The columns with one more row, after the `count` that they have. */
export function withRow<Row extends object>(columns: Columns<Row>, count: number, row: Row): Columns<Row> {
  const longer: Columns<Row> = {};
  for (const field in columns) longer[field] = columns[field]?.concat([row[field] ?? null]);
  for (const field in row) {
    if (row[field] !== undefined) longer[field] ??= new Array(count).fill(null).concat([row[field]]);
  }
  return longer;
}

export function fromColumns<Row extends object>(columns: Columns<Row>): Row[] {
  const rows: Partial<Row>[] = [];
  for (const field in columns) {
    columns[field]?.forEach((value, index) => {
      rows[index] ??= {};
      if (value !== null) rows[index][field] = value;
    });
  }
  return rows as Row[];
}
