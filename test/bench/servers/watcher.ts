import { handler as watch } from "../../../functions/watcher/lambda.ts";

export const handler = () => watch().then(() => process.resourceUsage());
