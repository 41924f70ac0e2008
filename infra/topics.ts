// Makes sure that what is published to a topic arrives. Each fault here would deploy cleanly, and then page nobody.
import { Annotations, ArnFormat, Resource, Stack, Token } from "aws-cdk-lib";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { Construct } from "constructs";
import { invalidField } from "../shared/contract/problem.ts";

/** False if either is unknown until deploy time. */
export const areKnownToDiffer = (a: string | undefined, b: string): boolean =>
  a !== undefined && a !== b && !Token.isUnresolved(a) && !Token.isUnresolved(b);

export function refuseFifo(prop: string, topic: ITopic): void {
  if (topic.fifo) throw invalidField(prop, "is a FIFO topic, which takes no alarms or notices. Give a standard one");
}

function topicRegion(topic: ITopic): string | undefined {
  if (Resource.isOwnedResource(topic)) return topic.env.region;
  return topic.stack.splitArn(topic.topicArn, ArnFormat.NO_RESOURCE_NAME).region;
}

const isAwsManaged = ({ keyId, keyArn }: IKey): boolean => [keyId, keyArn].some((name) => name.includes("alias/aws/"));

export const canTakeAlarms = (scope: Construct, topic: ITopic): boolean =>
  !areKnownToDiffer(topicRegion(topic), Stack.of(scope).region) && !(topic.masterKey && isAwsManaged(topic.masterKey));

/** `SnsAction` adds no permission, and a topic that has its own policy loses the default one that lets alarms publish. */
export function letAlarmsPublish(scope: Construct, topic: ITopic): void {
  const { account, region } = Stack.of(scope);
  const { masterKey: key } = topic;
  refuseFifo("topic", topic);
  if (areKnownToDiffer(topicRegion(topic), region)) {
    throw invalidField(
      "topic",
      `is in ${topicRegion(topic)}, but alarms in ${region} can only publish in their own Region`,
    );
  }
  if (key && isAwsManaged(key)) {
    throw invalidField(
      "topic",
      "is encrypted with a key that AWS manages, which alarms cannot use. Use one of your own",
    );
  }

  const allowCloudWatch = (actions: string[], resource: string) =>
    new PolicyStatement({
      principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
      actions,
      resources: [resource],
      conditions: { StringEquals: { "aws:SourceAccount": account } },
    });
  const warn = (id: string, message: string) => Annotations.of(scope).addWarningV2(`headgate:${id}`, message);
  const keyNeeds = "cloudwatch.amazonaws.com kms:Decrypt and kms:GenerateDataKey*";

  if (!topic.addToResourcePolicy(allowCloudWatch(["sns:Publish"], topic.topicArn)).statementAdded) {
    warn(
      "importedTopic",
      "The topic is imported, so Headgate cannot grant anything on it. No alarm arrives unless its policy allows " +
        `cloudwatch.amazonaws.com sns:Publish. If it is encrypted, its key must also allow ${keyNeeds}.`,
    );
  }
  // In a key's own policy, "*" means that key.
  if (key && !key.addToResourcePolicy(allowCloudWatch(["kms:Decrypt", "kms:GenerateDataKey*"], "*")).statementAdded) {
    warn("importedKey", `The topic's key is imported. No alarm arrives unless its policy allows ${keyNeeds}.`);
  }
}
