import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Stream } from "aws-cdk-lib/aws-kinesis";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Headgate } from "headgate/cdk";

const stack = new Stack(new App(), "RateControl");
const orders = new Stream(stack, "Orders");
const worker = new Role(stack, "BillingWorker", { assumedBy: new ServicePrincipal("ecs-tasks.amazonaws.com") });

const headgate = new Headgate(stack, "Headgate", {
  budgets: { database: 20_000 },
  groups: [{ stream: orders, group: "billing", policy: { budget: "database", targetUtilization: 0.8 } }],
});
headgate.grantConsumer(worker, orders, "billing");
headgate.topic.addSubscription(new EmailSubscription("on-call@example.com"));
new CfnOutput(stack, "Url", { value: headgate.url });
