// CloudFormation calls this for each HeadgateWorker, to put its group's registration into the table or take it out.
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteItemCommand, DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import type { Item } from "../../shared/store/item.ts";

interface ResourceEvent {
  RequestType: "Create" | "Update" | "Delete";
  ResponseURL: string;
  StackId: string;
  RequestId: string;
  LogicalResourceId: string;
  ResourceProperties: { Item: Item };
}

/** On a first deploy this function's role is seconds old, and IAM may take a while to honour it. */
const NEW_ROLE = { attempts: 12, pauseMs: 5000 };

const client = new DynamoDBClient();
const TableName = process.env.HEADGATE_TABLE;

async function change(event: ResourceEvent, attempt = 1): Promise<void> {
  const { Item } = event.ResourceProperties;
  const Key = { pk: Item.pk, sk: Item.sk } as Item;
  try {
    if (event.RequestType === "Delete") await client.send(new DeleteItemCommand({ TableName, Key }));
    else await client.send(new PutItemCommand({ TableName, Item }));
  } catch (error) {
    if ((error as Error).name !== "AccessDeniedException" || attempt === NEW_ROLE.attempts) throw error;
    await sleep(attempt === 1 ? 0 : NEW_ROLE.pauseMs);
    await change(event, attempt + 1);
  }
}

export async function handler(event: ResourceEvent): Promise<void> {
  const { ResponseURL, StackId, RequestId, LogicalResourceId, ResourceProperties } = event;
  const outcome = await change(event).then(
    () => ({ Status: "SUCCESS" }),
    (error) => ({ Status: "FAILED", Reason: String(error).slice(0, 1000) }),
  );
  const PhysicalResourceId = ResourceProperties.Item.sk?.S;
  // The URL is signed for a request with no content type, which a body of text would be given.
  const body = Buffer.from(JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId }));
  const { ok, status } = await fetch(ResponseURL, { method: "PUT", body });
  // Lambda then runs the event again. Without an answer, CloudFormation would wait until its timeout.
  if (!ok) throw new Error(`CloudFormation refused the answer with ${status}.`);
}
