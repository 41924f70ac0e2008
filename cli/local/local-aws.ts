import type { RequestListener, Server } from "node:http";
import { type Listening, listen } from "./listen.ts";

// The SDK's notice about its own future releases would be the first thing that a new user reads.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

/** For a stand-in that runs on this machine. With all three given, the SDK looks nowhere else. */
export const localClientConfig = (endpoint: string) => ({
  endpoint,
  region: process.env.AWS_REGION ?? "us-east-1",
  credentials: { accessKeyId: "local", secretAccessKey: "local" },
});

/** Serves a stand-in for AWS to SDKs alone. Left to itself, it would let any open web page read and write its data. */
export function listenForSdks(server: Server): Promise<Listening> {
  const [serve] = server.listeners("request") as RequestListener[];
  server.removeAllListeners("request").on("request", (request, response) => {
    if (request.headers.origin === undefined) serve?.(request, response);
    else response.writeHead(403).end();
  });
  return listen(server);
}
