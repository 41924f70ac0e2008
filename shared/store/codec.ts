// Stored values are deflated JSON. That keeps a worker's item under the 1 KB that one write unit pays for,
// and keeps floats clear of DynamoDB's narrower number range.
import { deflateRawSync, inflateRawSync } from "node:zlib";

// Text that most values contain, such as field names, so that no item has to spell it out. Deflate refers to it by
// the distance from its end: add lines at the top only, or stored values can no longer be read.
const dictionary = Buffer.from(
  [
    '"unconfirmed":{"stamp":,"leadMs":,"highLagRecords":[],"backpressuredMs":[',
    '"stragglers":{"id":["since":["movedAt":["longestDelayMs":["assignedAt":,"assignment":[],"shardCount":[',
    '[2,{"historyId":"","stateVersion":2,"clock":{"offsetMs":0,"reportStamp":,"batchStamp":},"settingsUntil":,"fetchMs":[',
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

export const compress = (json: string): Buffer => deflateRawSync(json, options);

export const decompress = (bytes: Uint8Array, maxOutputLength?: number): string =>
  inflateRawSync(bytes, { ...options, maxOutputLength }).toString();
