const SAMPLE_REPORT = {
  batchIntervalMs: 1000,
  records: 100,
  processingMs: 200,
  shards: { 0: { lagRecords: 9000 }, 1: { lagRecords: 1000 } },
};

/** A line for a shell that sends a first report. */
export const sampleCurl = (reportsUrl: string): string => `curl ${reportsUrl} -d '${JSON.stringify(SAMPLE_REPORT)}'`;
