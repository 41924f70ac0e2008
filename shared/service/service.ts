import type { KinesisClientConfig } from "@aws-sdk/client-kinesis";
import { type Clock, systemClock } from "../clock.ts";
import type { Deployment } from "../contract/deployment.ts";
import type { Policy, Settings } from "../contract/policy.ts";
import type { GroupRef } from "../contract/values.ts";
import type { Estimator, Estimators } from "../control/estimator.ts";
import { builtInEstimators } from "../control/estimators.ts";
import { layered, withDefaults } from "../control/policy.ts";
import type { Catalog } from "../kinesis/catalog.ts";
import { type Log, logToStdout } from "../log.ts";
import type { Table } from "../store/table.ts";

/** All that the service's operations depend on. It holds no state of any group, so instances are interchangeable. */
export interface Service extends Clock {
  table: Table;
  deployment: Deployment;
  estimators: Estimators;
  /** Loaded on first use, which spares a cold start the Kinesis SDK. */
  catalog: () => Promise<Catalog>;
  log: Log;
}

export interface ServiceOptions extends Partial<Clock> {
  table: Table;
  deployment?: Partial<Deployment>;
  /** The deployer's own estimators, by the names that policies use for them. */
  estimators?: Record<string, Estimator>;
  kinesis?: { clientConfig?: KinesisClientConfig; timeoutMs?: number };
  log?: Log;
}

/** A report waits no longer than this for a shard list. */
const KINESIS_TIMEOUT_MS = 700;

export function createService(options: ServiceOptions): Service {
  const { table, now = systemClock.now, setTimer = systemClock.setTimer, log = logToStdout } = options;
  const deployment = { streams: [], groups: [], budgets: [], ...options.deployment };
  const estimators = new Map([...Object.entries(options.estimators ?? {}), ...builtInEstimators]);
  let catalog: Promise<Catalog> | undefined;
  const loadCatalog = async () => {
    const { createCatalog } = await import("../kinesis/catalog.ts");
    return createCatalog({ streams: deployment.streams, timeoutMs: KINESIS_TIMEOUT_MS, ...options.kinesis, now, log });
  };
  return { table, deployment, estimators, catalog: () => (catalog ??= loadCatalog()), now, setTimer, log };
}

export const isKinesis = ({ deployment }: Service, { stream }: GroupRef): boolean =>
  deployment.streams.some(({ name }) => name === stream);

export const deployedSettings = ({ deployment }: Service, ref: GroupRef): Settings =>
  deployment.groups.find(({ stream, group }) => stream === ref.stream && group === ref.group)?.policy ?? {};

/** The group's policy outside any window, given what was set through the API. */
export const basePolicy = (service: Service, ref: GroupRef, settings: Settings): Policy =>
  withDefaults(layered(deployedSettings(service, ref), settings), service.estimators);
