// `headgate/cdk`
export { Headgate } from "./headgate.ts";
export type { GroupProps, HeadgateProps } from "./props.ts";
