import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { budgetSchema } from "../../shared/contract/budget.ts";
import { historySchema } from "../../shared/contract/history.ts";
import { limitsSchema } from "../../shared/contract/limits.ts";
import { policyViewSchema } from "../../shared/contract/policy.ts";
import { problemSchema } from "../../shared/contract/problem.ts";
import { shardSchema, shardsById } from "../../shared/contract/report.ts";
import { type Route, type RouteName, routes } from "../../shared/contract/routes.ts";
import { groupListSchema, statusSchema } from "../../shared/contract/status.ts";
import { groupBy } from "../../shared/lists.ts";

/** What each route answers. Undefined is a 204. */
export const answers: Record<RouteName, z.ZodType | undefined> = {
  report: limitsSchema,
  sparkProgress: limitsSchema,
  getLimits: limitsSchema,
  leave: undefined,
  getPolicy: policyViewSchema,
  replacePolicy: policyViewSchema,
  patchPolicy: policyViewSchema,
  resetPolicy: undefined,
  getStatus: statusSchema,
  getHistory: historySchema,
  deleteGroup: undefined,
  listGroups: groupListSchema,
  getBudget: budgetSchema,
  setBudget: budgetSchema,
  deleteBudget: undefined,
  getMetrics: z.string(),
  getOpenApi: z.looseObject({}),
  checkHealth: z.object({ status: z.literal("ok") }),
};

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      if (zodSchema === shardsById)
        Object.assign(jsonSchema, { type: "object", additionalProperties: jsonSchemaOf(shardSchema) });
    },
  });
  return json;
}

const contentOf = (schema: z.ZodType, type = schema instanceof z.ZodString ? "text/plain" : "application/json") => ({
  content: { [type]: { schema: jsonSchemaOf(schema) } },
});

const parametersOf = (schema: z.ZodObject | undefined, place: "path" | "query") =>
  Object.entries(schema?.shape ?? {}).map(([name, value]) => ({
    name,
    in: place,
    required: place === "path",
    schema: jsonSchemaOf(value),
  }));

function operationOf(name: RouteName, { summary, params, query, body }: Route) {
  const answer = answers[name];
  return {
    operationId: name,
    summary,
    parameters: [...parametersOf(params, "path"), ...parametersOf(query, "query")],
    ...(body && { requestBody: { required: true, ...contentOf(body) } }),
    responses: {
      ...(answer ? { 200: { description: "OK", ...contentOf(answer) } } : { 204: { description: "Done" } }),
      default: { description: "A problem", ...contentOf(problemSchema, "application/problem+json") },
    },
  };
}

export function openApiDocument() {
  const byPath = groupBy(Object.entries(routes) as [RouteName, Route][], ([, route]) => route.path);
  const paths = [...byPath].map(([path, alike]) => [
    path,
    Object.fromEntries(alike.map(([name, route]) => [route.method.toLowerCase(), operationOf(name, route)])),
  ]);
  return { openapi: "3.1.0", info: { title: "Headgate", version: manifest.version }, paths: Object.fromEntries(paths) };
}
