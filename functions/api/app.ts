import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { compress } from "hono/compress";
import { Hono } from "hono/tiny";
import * as z from "zod";
import { invalidField, Problem, parse } from "../../shared/contract/problem.ts";
import { fillPath, namedRoutes, type Route, type RouteName, routes } from "../../shared/contract/routes.ts";
import { groupBy } from "../../shared/lists.ts";
import type { Service } from "../../shared/service/service.ts";
import type { Operation } from "./operation.ts";
import { problemResponse } from "./problem-response.ts";
import { report } from "./report.ts";

/** Room for 10,000 shards with long ids, and within the 6 MB that Lambda takes once it is encoded. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** A consumer waits for this answer, so it is told within 2 s to go on without one. */
const REPORT_DEADLINE_MS = 1900;

const noQuery = z.strictObject({});

function tooLarge(): never {
  throw new Problem(413, `body: must be at most ${MAX_BODY_BYTES} bytes`);
}

const limitStream = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge });

/** Ignores the content type, because curl labels JSON as a form unless it is told otherwise. */
async function readJson(c: Context): Promise<unknown> {
  // Where the length is declared, not touching the body as a stream saves building a whole web Request.
  const length = c.req.header("content-length");
  if (length === undefined) await limitStream(c, async () => {});
  else if (Number(length) > MAX_BODY_BYTES) tooLarge();
  const text = await c.req.text();
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalidField("body", `is not valid JSON (${(error as SyntaxError).message})`);
  }
}

let loadingOperations: Promise<typeof import("./operations.ts")> | undefined;

/** Nearly every cold start is for a report, so everything else is loaded on first use. */
async function findOperation(name: RouteName): Promise<Operation> {
  if (name === "report") return report;
  loadingOperations ??= import("./operations.ts");
  return (await loadingOperations).operations[name];
}

async function answer(c: Context, service: Service, name: RouteName): Promise<Response> {
  const { params, query, body, run } = await findOperation(name);
  const result = await run(service, {
    params: params && parse(params, c.req.param()),
    query: parse(query ?? noQuery, c.req.query()),
    body: body && parse(body, await readJson(c)),
  });
  if (result === undefined) return c.body(null, 204);
  return result instanceof Response ? result : c.json(result);
}

function toProblem(error: Error): Problem {
  if (error instanceof Problem) return error;
  return new Problem(500, "Something went wrong. The log has the cause.", { cause: error });
}

const keepDeadline =
  ({ setTimer }: Service): MiddlewareHandler =>
  (_, next) =>
    new Promise<void>((resolve, reject) => {
      const giveUp = () => reject(new Problem(503, "DynamoDB is slow to answer. Try again."));
      next().then(resolve, reject).finally(setTimer(giveUp, REPORT_DEADLINE_MS));
    });

const honoPattern = (route: Route): string => fillPath(route, (variable) => `:${variable}`);

/** The HTTP API. Lambda and the local server both serve this. */
export function createApp(service: Service): Hono {
  const app = new Hono();
  // Near 5,000 groups, the plain text would pass the 6 MB that Lambda can answer.
  app.get(routes.getMetrics.path, compress());
  app.post("*", keepDeadline(service));

  for (const [name, route] of namedRoutes) app.on(route.method, honoPattern(route), (c) => answer(c, service, name));
  for (const [pattern, alike] of groupBy(namedRoutes, ([, route]) => honoPattern(route))) {
    const allowed = alike.map(([, route]) => route.method).join(", ");
    app.all(pattern, () => problemResponse(new Problem(405, `This path takes ${allowed}.`), { Allow: allowed }));
  }

  app.notFound(() => problemResponse(new Problem(404, "There is no such path. /openapi.json lists them all.")));
  app.onError((error, c) => {
    const problem = toProblem(error);
    if (problem.status >= 500) {
      const { cause } = problem;
      const detail = problem.status === 500 && cause instanceof Error ? cause.stack : cause && String(cause);
      service.log({ level: "error", message: problem.message, method: c.req.method, path: c.req.path, cause: detail });
    }
    return problemResponse(problem);
  });
  return app;
}
