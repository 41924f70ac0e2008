// The local stand-ins ignore IAM, so no other test would notice a call that a role may not make.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Metric } from "aws-cdk-lib/aws-cloudwatch";
import { ContainerImage, FargateTaskDefinition } from "aws-cdk-lib/aws-ecs";
import { Stream } from "aws-cdk-lib/aws-kinesis";
import { expect, test } from "vitest";
import { HeadgateWorker } from "../../infra/index.ts";
import { deploy } from "../support/template.ts";

/** Only the local server runs this. On AWS, DynamoDB deletes expired items itself. */
const LOCAL_ONLY = "shared/store/expiry.ts";

/** The AWS operations that the code in these folders imports from the SDK. */
function findCalls(...folders) {
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)));
  const sources = files
    .filter((file) => file.endsWith(".ts") && file !== LOCAL_ONLY)
    .map((file) => readFileSync(file, "utf8"));
  const imports = sources.flatMap((source) => [
    ...source.matchAll(/import \{([^}]*)\} from "@aws-sdk\/client-(\w+)"/g),
  ]);
  const calls = imports.flatMap(([, names, service]) =>
    [...names.matchAll(/(\w+)Command\b|paginate(\w+)/g)].map(([, command, paged]) => `${service}:${command ?? paged}`),
  );
  return [...new Set(calls)].sort();
}

test("each role may make exactly the calls that are in its code", () => {
  let stream;
  const { stack, headgate, propertiesOf } = deploy((stack) => {
    stream = new Stream(stack, "Orders");
    const guards = { cpu: { max: 70, metric: new Metric({ namespace: "AWS/RDS", metricName: "CPUUtilization" }) } };
    return { groups: [{ stream, group: "billing" }], budgets: { database: { guards } } };
  });
  const task = new FargateTaskDefinition(stack, "Task");
  const runsOn = task.addContainer("Consumer", { image: ContainerImage.fromRegistry("example/billing") });
  new HeadgateWorker(stack, "Worker", { headgate, runsOn, stream, group: "billing" });
  function granted(role) {
    const actions = propertiesOf("AWS::IAM::Policy", role)[0].PolicyDocument.Statement.flatMap(({ Action }) => Action);
    return [...new Set(actions)].filter((action) => !/^(logs|execute-api):/.test(action)).sort();
  }

  expect(granted("ApiRole")).toEqual(findCalls("shared", "functions/api"));
  expect(granted("WatcherRole")).toEqual(findCalls("shared", "functions/watcher"));
  expect(granted("TaskRole")).toEqual(findCalls("client", "shared/kinesis"));
});
