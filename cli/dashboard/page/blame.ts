// The one worker, if any, that a group's findings point at.
import type { Code, Finding, Status } from "../../../shared/contract/status.ts";

/** The evidence of these causes may name a worker, but only as an example. */
const GROUP_WIDE_CAUSES: (Code | null)[] = ["slow-sink", "slowed", "sink-limit", "cap-binding", "under-provisioned"];

/** The likely cause if it names one of several workers, or else the worst finding that does. */
export function blamingFinding({ findings, cause, workers }: Status): Finding | undefined {
  if (workers.length < 2 || GROUP_WIDE_CAUSES.includes(cause)) return undefined;
  return [...findings.filter(({ code }) => code === cause), ...findings].find(({ evidence }) =>
    workers.some(({ worker }) => worker === evidence.worker),
  );
}

export const blamedWorker = (status: Status): string | undefined => blamingFinding(status)?.evidence.worker?.toString();
