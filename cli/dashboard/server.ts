import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { type SignedFetch, type SigningOptions, signedFetch } from "../../client/signed-fetch.ts";
import { Failure } from "../failure.ts";
import { type Listening, listen } from "../local/listen.ts";
import { withDashboard } from "./app.ts";
import { signingProxy } from "./proxy.ts";

interface DashboardOptions extends SigningOptions {
  /** Of the service. */
  url: string;
  /** Any free one by default. */
  port?: number;
}

function connect({ url, ...signing }: DashboardOptions): SignedFetch {
  try {
    return signedFetch(url, signing);
  } catch (error) {
    throw new Failure((error as TypeError).message);
  }
}

/** The dashboard of a service that runs elsewhere. If that cannot be called, the page says why and tries again. */
export const startDashboard = (options: DashboardOptions): Promise<Listening> =>
  listen(createServer(getRequestListener(withDashboard(signingProxy(connect(options))))), options.port);
