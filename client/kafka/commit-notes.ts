// What a commit's metadata holds for the partition's next reader.

export interface CommitNotes {
  /** For a worker that starts while Headgate is down. */
  safeRate?: number;
  /** The offset means nothing in another topic of the same name. */
  topicId?: string;
}

const PREFIX = "headgate.";

export function formatNotes(notes: CommitNotes): string {
  const known = Object.entries(notes).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(known.map(([name, value]) => [PREFIX + name, String(value)])));
}

export function parseNotes(metadata = ""): CommitNotes {
  const fields = new URLSearchParams(metadata);
  const rate = Number(fields.get(`${PREFIX}safeRate`) ?? Number.NaN);
  return {
    safeRate: Number.isFinite(rate) && rate >= 0 ? rate : undefined,
    topicId: fields.get(`${PREFIX}topicId`) ?? undefined,
  };
}
