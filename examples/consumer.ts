import { consume, kinesisSource } from "headgate/client";
import { saveOrders } from "./database.ts";

await consume({
  url: process.env.HEADGATE_URL,
  stream: "orders",
  group: "billing",
  source: kinesisSource({ table: "checkpoints" }),
  handler: (records) => saveOrders(records.map(({ data }) => data.toString())),
});
