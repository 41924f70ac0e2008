// Tells from a handler's error that the sink asks for fewer calls. Such an error says nothing against any record.

/** The names and codes that the AWS SDK takes for throttling. */
const AWS_THROTTLING =
  /Throttl|^(TooManyRequests|ProvisionedThroughputExceeded|(Request|Bandwidth)?LimitExceeded|TransactionInProgress|PriorRequestNotComplete|SlowDown)(Exception)?$/;
const TOO_MANY_REQUESTS = 429;
/** How far down a chain of causes to look. */
const MAX_CAUSES = 5;

/** Where the common HTTP clients and the AWS SDKs put what they know. */
interface ErrorFields {
  name?: unknown;
  code?: unknown;
  status?: unknown;
  statusCode?: unknown;
  response?: ErrorFields;
  $metadata?: { httpStatusCode?: unknown };
  $retryable?: { throttling?: unknown };
  retryAfterMs?: unknown;
  cause?: ErrorFields;
}

function isThrottling({ name, code, status, statusCode, response, $metadata, $retryable }: ErrorFields): boolean {
  const statuses = [status, statusCode, response?.status, response?.statusCode, $metadata?.httpStatusCode];
  const isNamed = [name, code].some((text) => typeof text === "string" && AWS_THROTTLING.test(text));
  return isNamed || statuses.includes(TOO_MANY_REQUESTS) || $retryable?.throttling === true;
}

/** How long the sink asks to be left alone, or 0 if it does not say. Undefined if the error is not throttling. */
export function throttledForMs(error: unknown): number | undefined {
  const chain: ErrorFields[] = [];
  for (let next = error as ErrorFields | undefined; next && chain.length < MAX_CAUSES; next = next.cause)
    chain.push(next);
  const askedMs = chain.map(({ retryAfterMs }) => retryAfterMs).find(Number.isFinite) as number | undefined;
  if (askedMs !== undefined) return Math.max(0, askedMs);
  return chain.some(isThrottling) ? 0 : undefined;
}
