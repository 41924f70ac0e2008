import { createInterface } from "node:readline";
import { createPacer } from "headgate/client";
import { saveOrders } from "./database.ts";

const pacer = await createPacer({ stream: "orders", group: "import" });
for await (const order of createInterface(process.stdin)) {
  await pacer.acquire(1, () => saveOrders([order]));
}
await pacer.close();
