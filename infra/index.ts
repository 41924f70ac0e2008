// `headgate/cdk`
export { Headgate } from "./headgate.ts";
export type { FleetMetrics, GroupMetrics } from "./metrics.ts";
export type { BudgetProps, GroupProps, GuardProps, HeadgateProps } from "./props.ts";
export type { TaskRange } from "./scaling.ts";
export { HeadgateWorker, type HeadgateWorkerProps } from "./worker.ts";
