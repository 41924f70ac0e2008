import {
  type KinesisClient,
  ListShardsCommand,
  type ListShardsInput,
  type ListShardsOutput,
} from "@aws-sdk/client-kinesis";

export interface KinesisShard {
  id: string;
  /** Two after a merge. A parent whose records have all expired is no longer listed itself. */
  parents: string[];
  /** Closed shards take no more records, but may still hold unread ones. */
  isOpen: boolean;
}

export type StreamAddress = { StreamName: string } | { StreamARN: string };

/** Every shard within retention, open or closed. */
export async function listShards(client: KinesisClient, stream: StreamAddress, abortSignal?: AbortSignal) {
  const shards: KinesisShard[] = [];
  // Kinesis refuses a later page that names the stream again.
  for (let input: ListShardsInput | undefined = stream; input; ) {
    const page: ListShardsOutput = await client.send(new ListShardsCommand(input), { abortSignal });
    for (const { ShardId = "", ParentShardId, AdjacentParentShardId, SequenceNumberRange } of page.Shards ?? []) {
      const parents = [ParentShardId, AdjacentParentShardId].filter((parent) => parent !== undefined);
      shards.push({ id: ShardId, parents, isOpen: SequenceNumberRange?.EndingSequenceNumber === undefined });
    }
    input = page.NextToken ? { NextToken: page.NextToken } : undefined;
  }
  return shards;
}
