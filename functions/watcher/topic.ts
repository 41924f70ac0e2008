import { PublishCommand, SNSClient, type SNSClientConfig } from "@aws-sdk/client-sns";
import type { Publish } from "../../shared/watch/outbox.ts";

/** SNS refuses a subject of 100 characters or more. */
const MAX_SUBJECT_LENGTH = 99;
const TIMEOUT_MS = 5000;

const text = (StringValue: string) => ({ DataType: "String", StringValue });

/** Subscriptions can filter on the attributes, to send each team its own groups or to page only for critical ones. */
export function publishTo(TopicArn: string, config: SNSClientConfig = {}): Publish {
  // The SDK calls its own Region, whatever the ARN says.
  const client = new SNSClient({ region: TopicArn.split(":")[3], ...config });
  return ({ stream, group, severity, subject, text: Message }) => {
    const MessageAttributes = { stream: text(stream), group: text(group), severity: text(severity) };
    const command = new PublishCommand({
      TopicArn,
      Subject: subject.slice(0, MAX_SUBJECT_LENGTH),
      Message,
      MessageAttributes,
    });
    return client.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
  };
}
