import type { WorkerRef } from "../contract/values.ts";
import { workerKey } from "../store/layout.ts";
import { retryConflicts } from "../store/table.ts";
import { storedWorkerOf, writeWorker } from "../store/workers.ts";
import { prepareRelease } from "./leases.ts";
import type { Service } from "./service.ts";

/** A planned exit frees the worker's shares at once. Its item stays, since its shards still need a reader. */
export async function leave(service: Service, ref: WorkerRef): Promise<void> {
  await retryConflicts(async () => {
    const now = service.now();
    const stored = storedWorkerOf(await service.table.get(workerKey(ref)), now);
    if (!stored.worker || stored.worker.leftAt) return true;
    const release = await prepareRelease(service, ref, stored.worker.leases);
    const { outcome } = await writeWorker(
      service.table,
      ref,
      { ...stored.worker, leftAt: now, leases: [] },
      stored,
      now,
    );
    return outcome === "written" ? release() : undefined;
  });
}
