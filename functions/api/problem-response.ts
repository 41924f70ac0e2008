import { STATUS_CODES } from "node:http";
import type { Problem, ProblemDocument } from "../../shared/contract/problem.ts";

export function problemResponse({ status, message, errors }: Problem, headers: Record<string, string> = {}): Response {
  const problem: ProblemDocument = { title: STATUS_CODES[status] ?? "Error", status, detail: message, errors };
  return new Response(JSON.stringify(problem), {
    status,
    headers: { "Content-Type": "application/problem+json", ...(status === 503 && { "Retry-After": "1" }), ...headers },
  });
}
