// Stands for the app that shares the database. It makes a sale every 20 ms for a second, and prints how many
// milliseconds the slowest one took.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const database = new pg.Client();
await database.connect();
let slowestMs = 0;
for (const until = Date.now() + 1000; Date.now() < until; await sleep(20)) {
  const began = Date.now();
  await database.query("update totals set orders = orders + 1");
  slowestMs = Math.max(slowestMs, Date.now() - began);
}
await database.end();
console.log(slowestMs);
