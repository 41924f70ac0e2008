import { handle } from "@hono/aws-lambda";
import type { Estimator } from "../../shared/control/estimator.ts";
import { serviceFromEnvironment } from "../environment.ts";
import { createApp } from "./app.ts";

/** The Lambda handler of the API. Policies choose among `estimators` by name, beside the built-in ones. */
export const createHandler = (options: { estimators?: Record<string, Estimator> } = {}): ReturnType<typeof handle> =>
  handle(createApp(serviceFromEnvironment(options)));
