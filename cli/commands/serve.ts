import { Command, InvalidArgumentError, Option } from "commander";
import { sampleCurl } from "../local/sample-report.ts";
import { stopSignal } from "../stop-signal.ts";

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}

export const portOption = (usual: number) =>
  new Option("--port <number>", "port on 127.0.0.1").env("PORT").default(usual).argParser(portNumber);

export const serve = new Command("serve")
  .description("run the service on this machine, with no AWS account")
  .addOption(portOption(8787))
  .addOption(new Option("--data-dir <folder>", "where to keep the data").env("HEADGATE_DATA_DIR").default(".headgate"))
  .addOption(
    new Option("--dynamodb-url <url>", "use this server, not the embedded one").env("AWS_ENDPOINT_URL_DYNAMODB"),
  )
  .action(async ({ port, dataDir, dynamodbUrl }: { port: number; dataDir: string; dynamodbUrl?: string }) => {
    const { startLocalServer } = await import("../local/server.ts");
    const server = await startLocalServer({ port, dataDir, dynamoDbUrl: dynamodbUrl, runsJobs: true });
    console.log(`Headgate is at ${server.url}, with its data in ${dynamodbUrl ?? dataDir}. Try:\n`);
    console.log(`  ${sampleCurl(`${server.url}/v1/streams/orders/groups/billing/reports`)}\n`);
    await stopSignal();
    await server.close();
  });
