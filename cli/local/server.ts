import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Cron } from "croner";
import type { Hono } from "hono";
import { createApp } from "../../functions/api/app.ts";
// Lambda loads this on first use. Here that could be after Ctrl-C, which also stops the process that compiles it.
import "../../functions/api/operations.ts";
import { createService, type Service, type ServiceOptions } from "../../shared/service/service.ts";
import { watch } from "../../shared/service/watcher/run.ts";
import { deleteExpired } from "../../shared/store/expiry.ts";
import { dynamoClient, Table } from "../../shared/store/table.ts";
import { withDashboard } from "../dashboard/app.ts";
import { Failure } from "../failure.ts";
import { ensureTable, startDynamoDb } from "./dynamodb.ts";
import { type Listening, listen } from "./listen.ts";
import { localClientConfig } from "./local-aws.ts";

const TABLE_NAME = "headgate";

export interface LocalServerOptions extends Omit<ServiceOptions, "table"> {
  /** By default, any free port. */
  port?: number;
  /** Where the embedded DynamoDB keeps its data. By default, in memory. */
  dataDir?: string;
  /** A DynamoDB server to use in place of the embedded one. */
  dynamoDbUrl?: string;
  /** Whether to run the watcher and delete expired items, on the real clock. */
  runsJobs?: boolean;
  /** What a command serves beside the API. */
  extraRoutes?: Hono;
}

export interface LocalServer extends Listening {
  service: Service;
  dynamoDbUrl: string;
}

/** Serves the same app that Lambda runs, with the dashboard, on loopback. */
export async function startLocalServer(options: LocalServerOptions = {}): Promise<LocalServer> {
  const { port, dataDir, extraRoutes } = options;
  const closers: (() => unknown)[] = [];
  const close = async () => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    const dynamoDb = options.dynamoDbUrl ? { url: options.dynamoDbUrl, close() {} } : await startDynamoDb(dataDir);
    const table = new Table(dynamoClient(localClientConfig(dynamoDb.url)), TABLE_NAME);
    closers.push(dynamoDb.close, () => table.client.destroy());
    await ensureTable(table.client, TABLE_NAME).catch((error) => {
      throw new Failure(`DynamoDB at ${dynamoDb.url} cannot be used: ${error.message || error.code}`);
    });

    const service = createService({ ...options, table });
    const app = createApp(service);
    const api = extraRoutes?.notFound(({ req }) => app.fetch(req.raw)) ?? app;
    const server = await listen(createServer(getRequestListener(withDashboard(api.fetch))), port);
    const logFailure = (error: unknown) =>
      service.log({ level: "error", message: "A scheduled job failed", cause: String(error) });
    const every = (pattern: string, job: () => Promise<unknown>) =>
      new Cron(pattern, { protect: true, catch: logFailure }, async () => void (await job()));
    const jobs = options.runsJobs
      ? [every("* * * * *", () => watch(service)), every("@hourly", () => deleteExpired(table, service.now()))]
      : [];
    closers.push(server.close, ...jobs.map((job) => () => job.stop()));
    return { url: server.url, service, dynamoDbUrl: dynamoDb.url, close };
  } catch (error) {
    await close();
    throw error;
  }
}
