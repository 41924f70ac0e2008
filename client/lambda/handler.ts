import type { BatchResponse, KinesisEvent, LambdaContext } from "./event.ts";
import { type LambdaHandlerOptions, resolveOptions } from "./options.ts";

export type KinesisHandler = (event: KinesisEvent, context: LambdaContext) => Promise<BatchResponse>;

/** Its libraries are loaded only by programs that use it. */
let loadingInstance: Promise<typeof import("./instance.ts")> | undefined;

/**
 * For a Kinesis event source mapping. The handler keeps to the group's limits, and hands back what it had no time for.
 */
export function lambdaHandler(options: LambdaHandlerOptions): KinesisHandler {
  const resolved = resolveOptions(options);
  loadingInstance ??= import("./instance.ts");
  const loading = loadingInstance.then(({ createInstance }) => createInstance(resolved));
  return async (event, context) => (await loading)(event, context);
}
