// What Kinesis allows all the polling readers of one shard together.
export const BYTES_A_SECOND = 2 * 1024 * 1024;
export const CALLS_A_SECOND = 5;
export const RECORDS_A_CALL = 10_000;

/** A little is kept back, since reads never come quite evenly. */
export const USABLE_BYTES_A_SECOND = 0.98 * BYTES_A_SECOND;
