import { STATUS_CODES } from "node:http";
import type { ProblemDocument } from "../../shared/contract/problem.ts";

/** An error in the form that the API gives its own. */
export function problem(status: number, detail: string): Response {
  const document: ProblemDocument = { title: STATUS_CODES[status] ?? "Error", status, detail };
  return new Response(JSON.stringify(document), { status, headers: { "Content-Type": "application/problem+json" } });
}
