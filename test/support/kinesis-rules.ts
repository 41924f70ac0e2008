// What real Kinesis does and kinesalite does not: quotas, paging, expiry, lag, quiet time and retention, all on a given
// clock.
import { sumBy } from "../../shared/numbers.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";

export const MIB = 1024 * 1024;
export const BYTES_A_SECOND = 2 * MIB;
const CALLS_A_SECOND = 5;
const PAGE_BYTES = 10 * MIB;
const TOKEN_MS = 5 * MINUTE_MS;
/** One empty page crosses this much quiet time, so that 20 hours take 240 calls. */
const QUIET_STEP_MS = 5 * MINUTE_MS;

const refusal = (__type, message) => ({ __type, message });
const pack = (value) => Buffer.from(JSON.stringify(value)).toString("base64");
const unpack = (text) => JSON.parse(Buffer.from(text, "base64").toString());

/** Counts a call, unless the last second already holds five. */
function admits(times, now) {
  while (times[0] <= now - SECOND_MS) times.shift();
  return times.length < CALLS_A_SECOND && times.push(now) > 0;
}

/** `controls` may change at any time. Every GetRecords call is added to `reads`. */
export function kinesisRules(forward, { now, controls, reads }) {
  const shards = new Map();
  function findShard(stream, id) {
    const key = `${stream}/${id}`;
    if (!shards.has(key)) shards.set(key, { log: [], polls: [], seeks: [], bytes: BYTES_A_SECOND, filledAt: now() });
    return shards.get(key);
  }
  const closedAt = new Map();
  const indexAt = ({ log }, time) => log.findLastIndex(({ at }) => at < time) + 1;
  const horizon = () => now() - controls.retentionHours * HOUR_MS;
  const isTrimmed = (stream, id) => closedAt.get(`${stream}/${id}`) < horizon();
  const createdAt = new Map();
  const iterator = (stream, shard, index, time) =>
    pack({ stream, shard, index, time, issuedAt: now(), generation: controls.generation });
  const allShards = async (StreamName) => (await forward("ListShards", { StreamName })).Shards;

  async function reshard(operation, input, parents) {
    const answer = await forward(operation, input);
    if (answer.__type) return answer;
    const fetchStatus = async () =>
      (await forward("DescribeStreamSummary", input)).StreamDescriptionSummary.StreamStatus;
    while ((await fetchStatus()) !== "ACTIVE");
    for (const id of parents) closedAt.set(`${input.StreamName}/${id}`, now());
    return answer;
  }

  // One at a time, so that the log is in the order of the sequence numbers and a closed shard's log is whole.
  let writes = Promise.resolve();
  const inTurn = (write) => (input) => {
    const answer = writes.then(() => write(input));
    writes = answer.catch(() => {});
    return answer;
  };

  const rules = {
    CreateStream(input) {
      createdAt.set(input.StreamName, now());
      return forward("CreateStream", input);
    },
    DeleteStream(input) {
      for (const map of [shards, closedAt]) {
        for (const key of map.keys()) if (key.startsWith(`${input.StreamName}/`)) map.delete(key);
      }
      // Whether an old iterator is refused is not documented, so a test may have it either way.
      if (!controls.keepsOldIterators) controls.generation++;
      return forward("DeleteStream", input);
    },
    PutRecords: inTurn(async (input) => {
      const answer = await forward("PutRecords", input);
      answer.Records?.forEach(({ ShardId, SequenceNumber }, index) => {
        const { Data, PartitionKey } = input.Records[index];
        const bytes = Buffer.byteLength(Data, "base64") + Buffer.byteLength(PartitionKey);
        findShard(input.StreamName, ShardId).log.push({ SequenceNumber, at: now(), bytes });
      });
      return answer;
    }),
    SplitShard: inTurn((input) => reshard("SplitShard", input, [input.ShardToSplit])),
    MergeShards: inTurn((input) => reshard("MergeShards", input, [input.ShardToMerge, input.AdjacentShardToMerge])),

    async DescribeStreamSummary(input) {
      const answer = await forward("DescribeStreamSummary", input);
      if (answer.__type) return answer;
      answer.StreamDescriptionSummary.RetentionPeriodHours = controls.retentionHours;
      // kinesalite dates a stream 2 s early. This does the same by the clock of the test.
      answer.StreamDescriptionSummary.StreamCreationTimestamp = createdAt.get(input.StreamName) / 1000 - 2;
      return answer;
    },

    async ListShards({ NextToken, MaxResults = 1000, ...first }) {
      if (NextToken && Object.keys(first).length > 0) {
        return refusal("InvalidArgumentException", "NextToken and StreamName cannot be provided together.");
      }
      const { StreamName, from = 0, issuedAt = now() } = NextToken ? unpack(NextToken) : first;
      if (now() - issuedAt > TOKEN_MS) return refusal("ExpiredNextTokenException", "The token has expired.");
      const answer = await forward("ListShards", { StreamName });
      if (answer.__type) return answer;
      const listed = answer.Shards.filter(({ ShardId }) => !isTrimmed(StreamName, ShardId));
      const to = from + Math.min(MaxResults, controls.shardsPerPage);
      const next = to < listed.length && { NextToken: pack({ StreamName, from: to, issuedAt: now() }) };
      return { Shards: listed.slice(from, to), ...next };
    },

    async GetShardIterator({ StreamName, ShardId, ShardIteratorType: type, StartingSequenceNumber, Timestamp }) {
      if (isTrimmed(StreamName, ShardId)) return refusal("ResourceNotFoundException", `${ShardId} does not exist`);
      // kinesalite checks the request, but never answers for a time after the last record.
      const checked = type === "AT_TIMESTAMP" ? "TRIM_HORIZON" : type;
      const request = { StreamName, ShardId, ShardIteratorType: checked, StartingSequenceNumber };
      const answer = await forward("GetShardIterator", request);
      if (answer.__type) return answer;
      if (Timestamp * 1000 > now() + 1) return refusal("InvalidArgumentException", "The timestamp is in the future.");
      const shard = findShard(StreamName, ShardId);
      if (!admits(shard.seeks, now())) return refusal("ProvisionedThroughputExceededException", "Rate exceeded");
      const named = shard.log.findIndex((record) => record.SequenceNumber === StartingSequenceNumber);
      const index = {
        TRIM_HORIZON: 0,
        LATEST: shard.log.length,
        AT_TIMESTAMP: indexAt(shard, Math.round(Timestamp * 1000)),
        AT_SEQUENCE_NUMBER: named,
        AFTER_SEQUENCE_NUMBER: named + 1,
      }[type];
      const byType = {
        TRIM_HORIZON: createdAt.get(StreamName),
        LATEST: now(),
        AT_TIMESTAMP: Math.round(Timestamp * 1000),
      };
      return { ShardIterator: iterator(StreamName, ShardId, index, byType[type] ?? shard.log[named]?.at) };
    },

    async GetRecords({ ShardIterator, Limit = 10_000 }) {
      if (!(Limit >= 1 && Limit <= 10_000)) return refusal("ValidationException", "Limit must be from 1 to 10000");
      const { stream, shard: id, index, time, issuedAt, generation } = unpack(ShardIterator);
      const at = now();
      if (generation !== controls.generation) return refusal("ResourceNotFoundException", `${id} does not exist`);
      if (at - issuedAt > TOKEN_MS) return refusal("ExpiredIteratorException", "Iterator expired.");
      if (isTrimmed(stream, id)) return refusal("ResourceNotFoundException", `${id} does not exist`);
      const shard = findShard(stream, id);
      shard.bytes = Math.min(BYTES_A_SECOND, shard.bytes + ((at - shard.filledAt) * BYTES_A_SECOND) / SECOND_MS);
      shard.filledAt = at;
      if (controls.enforcesQuotas && (Math.round(shard.bytes) < 0 || !admits(shard.polls, at))) {
        reads.push({ at, stream, shard: id, limit: Limit, records: 0, bytes: 0, isThrottled: true });
        return refusal("ProvisionedThroughputExceededException", `Rate exceeded for shard ${id}`);
      }

      // Records past retention are passed over without a word.
      const from = Math.max(index, indexAt(shard, horizon()));
      const crossedTo = Math.max(time, horizon()) + QUIET_STEP_MS;
      const isQuiet = crossedTo < (shard.log[from]?.at ?? closedAt.get(`${stream}/${id}`) ?? at);
      const isGap = isQuiet || (from < shard.log.length && controls.emptyPages > 0 && controls.emptyPages-- > 0);
      let room = PAGE_BYTES;
      const page = shard.log.slice(from, isGap ? from : from + Limit).filter(({ bytes }) => {
        room -= bytes;
        return room >= 0;
      });
      const bytes = sumBy(page, (record) => record.bytes);
      shard.bytes -= bytes;
      reads.push({ at, stream, shard: id, limit: Limit, records: page.length, bytes, isThrottled: false });

      const reached = isQuiet ? crossedTo : shard.log[from + page.length]?.at;
      const isDrained = reached === undefined && closedAt.has(`${stream}/${id}`);
      const next = iterator(stream, id, from + page.length, isQuiet ? crossedTo : (page.at(-1)?.at ?? reached ?? at));
      const end = isDrained ? { ChildShards: await listChildren(stream, id) } : { NextShardIterator: next };
      return controls.amendPage({
        Records: await fetchPage(stream, id, page),
        MillisBehindLatest: reached === undefined ? 0 : Math.max(1, Math.round(at - reached)),
        ...end,
      });
    },
  };

  async function fetchPage(StreamName, ShardId, page) {
    if (page.length === 0) return [];
    const start = { ShardIteratorType: "AT_SEQUENCE_NUMBER", StartingSequenceNumber: page[0].SequenceNumber };
    const { ShardIterator } = await forward("GetShardIterator", { StreamName, ShardId, ...start });
    const { Records } = await forward("GetRecords", { ShardIterator, Limit: page.length });
    return Records.map((record, index) => ({ ...record, ApproximateArrivalTimestamp: page[index].at / 1000 }));
  }

  async function listChildren(stream, id) {
    return (await allShards(stream))
      .map(({ ShardId, HashKeyRange, ParentShardId, AdjacentParentShardId }) => ({
        ShardId,
        HashKeyRange,
        ParentShards: [ParentShardId, AdjacentParentShardId].filter(Boolean),
      }))
      .filter(({ ParentShards }) => ParentShards.includes(id));
  }

  return async (operation, { StreamARN, ...input }) => {
    if (StreamARN && operation !== "GetRecords") input.StreamName = StreamARN.split("/")[1];
    controls.calls.push({ operation, input });
    const fault = await controls.fault(operation, input);
    if (fault) return refusal(fault, "The test refuses this call.");
    return rules[operation]?.(input) ?? forward(operation, input);
  };
}
