// The read loop that one writes with the SDK alone, as the reference for benchmarks.
import { setTimeout as sleep } from "node:timers/promises";
import { GetRecordsCommand, GetShardIteratorCommand, KinesisClient } from "@aws-sdk/client-kinesis";
import { listShards } from "../../shared/kinesis/shards.ts";

/** Polls each shard from its oldest record until `signal` aborts. `pauseMs` comes between a shard's calls. */
export async function readPlainly({ clientConfig, StreamName, handler, signal, pauseMs = 0 }) {
  const client = new KinesisClient(clientConfig);
  async function readShard({ id: ShardId }) {
    const seek = new GetShardIteratorCommand({ StreamName, ShardId, ShardIteratorType: "TRIM_HORIZON" });
    let { ShardIterator } = await client.send(seek);
    while (!signal.aborted) {
      try {
        const page = await client.send(new GetRecordsCommand({ ShardIterator }));
        handler(page.Records);
        ShardIterator = page.NextShardIterator;
      } catch (error) {
        if (error.name !== "ProvisionedThroughputExceededException") throw error;
      }
      if (pauseMs > 0) await sleep(pauseMs);
    }
  }
  try {
    await Promise.all((await listShards(client, { StreamName })).map(readShard));
  } finally {
    client.destroy();
  }
}
