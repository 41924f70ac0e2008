import { START } from "../simulation/clock.ts";

export { START };

export function fakeClock(start = START) {
  let time = start;
  return { now: () => time, advance: (ms) => (time += ms) };
}

/** Calls an app as a client would. `body` is sent as it is if it is text. */
export function caller(app) {
  const call = async (method, path, body = undefined) => {
    const response = await app.request(path, { method, body: typeof body === "object" ? JSON.stringify(body) : body });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  };
  /** The body of a call that must succeed. */
  const ok = async (method, path, body = undefined) => {
    const answer = await call(method, path, body);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  };
  const group = (name = "billing", stream = "orders") => {
    const path = `/v1/streams/${stream}/groups/${name}`;
    return {
      path,
      report: (report) => ok("POST", `${path}/reports`, { batchIntervalMs: 1000, ...report }),
      setPolicy: (policy) => ok("PUT", `${path}/policy`, policy),
      get: (rest) => ok("GET", `${path}/${rest}`),
    };
  };
  return { app, call, ok, group };
}
