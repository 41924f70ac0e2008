import { gatewayEvent, invoke } from "../support/lambda.ts";
import { noisyWorker, sideBySide, withRig } from "./rig.ts";
import { row } from "./row.ts";

/** From the import of a bundle in a new process to its first answer, for a worker that reports now and then. */
export const coldStart = () =>
  withRig(async ({ bundle, env }) => {
    const folders = await Promise.all(["../../functions/api/lambda.ts", "servers/bare.ts"].map(bundle));
    const starts = folders.map((folder) => {
      const worker = noisyWorker("worker");
      let completedAt = Date.now() - 100_000;
      return async () => {
        completedAt += 1000;
        const event = gatewayEvent("POST", "/v1/streams/orders/groups/billing/reports", worker.report(completedAt));
        const { result, ms } = await invoke(folder, event, env);
        if (result.statusCode !== 200) throw new Error(result.body);
        worker.hear(JSON.parse(result.body));
        return ms;
      };
    });
    const [ours, minimal] = await sideBySide(31, starts);
    return [
      row("import to first answer", ours, {
        unit: "ms",
        reference: minimal,
        against: "a minimal handler",
        isRatio: true,
        atMost: 1.25,
      }),
    ];
  });
