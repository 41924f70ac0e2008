import { Stack } from "aws-cdk-lib";
import { Annotations, Match } from "aws-cdk-lib/assertions";
import { Alias, Key } from "aws-cdk-lib/aws-kms";
import { Topic } from "aws-cdk-lib/aws-sns";
import { expect, test } from "vitest";
import { deploy, resolved } from "../support/template.ts";

const TOPIC = "arn:aws:sns:us-east-1:111111111111:pager";
const KEY = "arn:aws:kms:us-east-1:111111111111:key/1234abcd-12ab-34cd-56ef-1234567890ab";
const encrypted = (stack, masterKey) => new Topic(stack, "Pager", { masterKey });
const warnings = ({ stack }) =>
  Annotations.fromStack(stack)
    .findWarning("*", Match.stringLikeRegexp("headgate:"))
    .map(({ entry }) => /headgate:(\w+)/.exec(entry.data)[1]);

test("a topic's key from the same app lets both CloudWatch and the watcher publish", () => {
  const deployed = deploy((stack) => {
    const topic = encrypted(stack, new Key(stack, "PagerKey"));
    return { topic, noticeTopic: topic };
  });
  const Action = ["kms:Decrypt", "kms:GenerateDataKey*"];
  expect(deployed.propertiesOf("AWS::KMS::Key")[0].KeyPolicy.Statement).toContainEqual(
    expect.objectContaining({ Action, Principal: { Service: "cloudwatch.amazonaws.com" } }),
  );
  expect(deployed.propertiesOf("AWS::IAM::Policy", "Watcher")[0].PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({ Action }),
  );
  expect(warnings(deployed)).toEqual([]);
});

test("a topic for notices that alarms cannot reach leaves the warnings to the pager", () => {
  const { propertiesOf, deployed } = deploy((stack) => ({
    noticeTopic: Topic.fromTopicArn(stack, "Chat", "arn:aws:sns:eu-west-1:111111111111:Chat"),
  }));
  const targets = propertiesOf("AWS::CloudWatch::Alarm").flatMap(({ AlarmActions, OKActions }) => [
    ...AlarmActions,
    ...OKActions,
  ]);
  expect([...new Set(targets.map((target) => resolved(target)))]).toEqual([expect.stringContaining("HeadgateTopic")]);
  expect(deployed("Watcher").env.HEADGATE_TOPIC_ARN).toContain("Chat");
  const [{ PolicyDocument }] = propertiesOf("AWS::IAM::Policy", "Watcher");
  expect(resolved(PolicyDocument.Statement.find(({ Action }) => Action === "sns:Publish").Resource)).toContain("Chat");
});

const inIreland = (stack) =>
  new Stack(stack.node.root, "Ireland", { env: { account: stack.account, region: "eu-west-1" } });

test.each([
  ["a FIFO topic", (stack) => ({ topic: new Topic(stack, "Pager", { fifo: true }) }), "topic: is a FIFO"],
  [
    "a FIFO topic for notices",
    (stack) => ({ noticeTopic: Topic.fromTopicArn(stack, "Chat", `${TOPIC}.fifo`) }),
    "noticeTopic: is a FIFO",
  ],
  [
    "a topic in another Region's stack",
    (stack) => ({ topic: new Topic(inIreland(stack), "Pager") }),
    "is in eu-west-1",
  ],
  [
    "an imported topic in another Region",
    (stack) => ({ topic: Topic.fromTopicArn(stack, "Pager", TOPIC.replace("us-east-1", "eu-west-1")) }),
    "is in eu-west-1",
  ],
  [
    "AWS's own key",
    (stack) => ({ topic: encrypted(stack, Alias.fromAliasName(stack, "Key", "alias/aws/sns")) }),
    "a key that AWS manages",
  ],
])("%s is refused", (_, props, message) => {
  expect(() => deploy(props)).toThrow(message);
});

test.each([
  ["topic", (stack) => Topic.fromTopicArn(stack, "Pager", TOPIC), ["importedTopic"]],
  ["key", (stack) => encrypted(stack, Key.fromKeyArn(stack, "Key", KEY)), ["importedKey"]],
  [
    "encrypted topic",
    (stack) => Topic.fromTopicAttributes(stack, "Pager", { topicArn: TOPIC, keyArn: KEY }),
    ["importedTopic", "importedKey"],
  ],
])("an imported %s gets a warning that says what to allow", (_, topic, expected) => {
  expect(warnings(deploy((stack) => ({ topic: topic(stack) })))).toEqual(expected);
});
