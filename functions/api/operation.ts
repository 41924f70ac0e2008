import type * as z from "zod";
import type { Service } from "../../shared/service/service.ts";

/** What a route takes, does and answers. Requests are validated, and the OpenAPI document is made, from these. */
export interface Operation<Params = unknown, Query = unknown, Body = unknown> {
  summary: string;
  params?: z.ZodObject & z.ZodType<Params>;
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** Without one, the answer is a 204. */
  answer?: z.ZodType;
  /** Returns what to answer as JSON, or a response of its own. */
  run(service: Service, input: { params: Params; query: Query; body: Body }): Promise<unknown>;
}

/** Types the input of `run` by the schemas beside it. */
export const operation = <Params, Query, Body>(definition: Operation<Params, Query, Body>): Operation => definition;
