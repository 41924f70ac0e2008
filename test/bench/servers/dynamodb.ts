// A DynamoDB on disk, which holds each call back by the given milliseconds.
import dynalite from "dynalite";
import { listenForSdks } from "../../../cli/local/local-aws.ts";

const [path, delayMs] = [process.argv[2], Number(process.argv[3])];
const server = dynalite({ path, createTableMs: 0 });
if (delayMs > 0) {
  const [answer] = server.listeners("request");
  server.removeListener("request", answer).on("request", (...call) => setTimeout(answer, delayMs, ...call));
}
process.send((await listenForSdks(server)).url);
