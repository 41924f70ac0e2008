// The app that cdk.json runs: the construct with no options.
import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { Headgate } from "./headgate.ts";

const app = new App({
  outdir: process.env.CDK_OUTDIR ?? "cdk.out",
  context: { "@aws-cdk/core:validateAgainstDefaultRules": true },
});
const stack = new Stack(app, "Headgate", { description: "Rate control for stream consumers" });
const headgate = new Headgate(stack, "Headgate");
new CfnOutput(stack, "Url", { value: headgate.url });
new CfnOutput(stack, "TopicArn", { value: headgate.topic.topicArn });
new CfnOutput(stack, "NoticeTopicArn", { value: headgate.noticeTopic.topicArn });
app.synth();
