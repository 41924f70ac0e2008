// Stands between the SDK and a local DynamoDB, to meter calls and to make them go wrong.
import { Agent, createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../cli/local/listen.ts";

const WRITES = ["PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"];
const MAX_EXPRESSION_BYTES = 4096;

export const isWrite = (call) => WRITES.includes(call.operation);

function refuse(response, type, message) {
  response.writeHead(400, { "content-type": "application/x-amz-json-1.0" });
  response.end(JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${type}`, message }));
}

/**
 * `proxy.fault` is asked about each call, and may answer:
 * "drop", "hang", "throttle", "lose-answer", "repeat", or "late" (dropped, then delivered by `deliverLate`).
 */
export async function startDynamoDbProxy(upstream) {
  const agent = new Agent({ keepAlive: true });
  const late = [];

  const forward = (call) =>
    new Promise((resolve, reject) => {
      const body = JSON.stringify({ ...call.input, ...(call.isMetered && { ReturnConsumedCapacity: "TOTAL" }) });
      const headers = { ...call.headers, "content-length": Buffer.byteLength(body) };
      request(upstream, { method: "POST", headers, agent }, async (answer) => {
        const text = await buffer(answer);
        // A failed conditional write is billed too.
        const consumed = [JSON.parse(text).ConsumedCapacity ?? { CapacityUnits: 1 }].flat();
        call.units = consumed.reduce((units, each) => units + each.CapacityUnits, 0);
        resolve({ status: answer.statusCode, headers: answer.headers, text });
      })
        .on("error", reject)
        .end(body);
    });

  const server = createServer(async (incoming, response) => {
    try {
      const operation = incoming.headers["x-amz-target"].split(".")[1];
      const input = JSON.parse(await buffer(incoming));
      const call = { operation, input, headers: incoming.headers, isMetered: !operation.endsWith("Table") };
      proxy.calls.push(call);
      // The stand-in does not enforce this limit, but DynamoDB does.
      if (
        Object.entries(input).some(
          ([field, text]) => field.endsWith("Expression") && text.length > MAX_EXPRESSION_BYTES,
        )
      ) {
        return refuse(response, "ValidationException", "Expression size has exceeded the maximum allowed size");
      }
      const fault = await proxy.fault(call);
      if (fault === "hang") return;
      if (fault === "throttle")
        return refuse(response, "ThrottlingException", "Rate of requests exceeds the allowed throughput");
      if (fault === "late") late.push(call);
      if (fault === "drop" || fault === "late") return response.destroy();
      if (fault === "repeat") await forward(call);
      const answer = await forward(call);
      if (fault === "lose-answer") return response.destroy();
      response.writeHead(answer.status, answer.headers).end(answer.text);
    } catch {
      response.destroy();
    }
  });

  const { url, close } = await listen(server);
  const proxy = {
    url,
    calls: [],
    fault: (_call) => undefined,
    deliverLate: () => Promise.all(late.splice(0).map(forward)),
    async close() {
      await close();
      agent.destroy();
    },
  };
  return proxy;
}

/** A fault for the first call that `matches`, and none after. */
export function once(fault, matches) {
  let isSpent = false;
  return (call) => {
    if (isSpent || !matches(call)) return undefined;
    isSpent = true;
    return typeof fault === "function" ? fault() : fault;
  };
}
