import { type KinesisClient, ListShardsCommand } from "@aws-sdk/client-kinesis";

export interface KinesisShard {
  id: string;
  /** Two after a merge. A parent whose records have all expired is no longer listed itself. */
  parents: string[];
  /** Closed shards take no more records, but may still hold unread ones. */
  isOpen: boolean;
  firstSequenceNumber?: string;
}

export type StreamAddress = { StreamName: string } | { StreamARN: string };

/** The pages of a listing that have come so far. */
export interface PartialListing {
  shards: KinesisShard[];
  nextToken?: string;
}

/**
 * Every shard within retention, open or closed. If it is aborted, another call with the same `listing` goes on from
 * there.
 */
export async function listShards(
  client: KinesisClient,
  stream: StreamAddress,
  abortSignal?: AbortSignal,
  listing: PartialListing = { shards: [] },
): Promise<KinesisShard[]> {
  do {
    // Kinesis refuses a later page that names the stream again.
    const input = listing.nextToken ? { NextToken: listing.nextToken } : stream;
    const page = await client.send(new ListShardsCommand(input), { abortSignal });
    for (const { ShardId = "", ParentShardId, AdjacentParentShardId, SequenceNumberRange: range } of page.Shards ??
      []) {
      listing.shards.push({
        id: ShardId,
        parents: [ParentShardId, AdjacentParentShardId].filter((parent) => parent !== undefined),
        isOpen: range?.EndingSequenceNumber === undefined,
        firstSequenceNumber: range?.StartingSequenceNumber,
      });
    }
    listing.nextToken = page.NextToken;
  } while (listing.nextToken);
  return listing.shards;
}
