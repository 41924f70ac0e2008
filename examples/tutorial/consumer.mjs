import { consume, kinesisSource } from "headgate/client";
import pg from "pg";

const database = new pg.Pool();
await consume({
  source: kinesisSource(),
  handler: (records) => database.query("select save_orders($1)", [records.map(({ data }) => data.toString())]),
});
await database.end();
