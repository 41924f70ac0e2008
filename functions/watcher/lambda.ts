import { watch } from "../../shared/service/watcher/run.ts";
import { followDeployment } from "../environment.ts";
import { createMetricReader } from "./cloudwatch.ts";
import { emitMetrics } from "./emf.ts";
import { createTopicPublisher } from "./topic.ts";

const { HEADGATE_NAME: name, HEADGATE_TOPIC_ARN: topicArn } = process.env;
if (!name || !topicArn) throw new Error("HEADGATE_NAME and HEADGATE_TOPIC_ARN must be set.");

// No consumer waits for the watcher, so it can wait longer for DynamoDB than the API does.
const currentService = followDeployment({ patience: { attempts: 4, timeoutMs: 5000 } }, (service) => service);
const publish = createTopicPublisher(topicArn);
const readMetrics = createMetricReader();

export const handler = async (): Promise<void> =>
  emitMetrics(name, await watch(await currentService(), publish, readMetrics));
