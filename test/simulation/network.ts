// The way from a client to the service and back.
import type { Hono } from "hono";
import type { Random } from "../../shared/simulation/random.ts";

export function createNetwork(app: Hono, travel: () => unknown, random: Random) {
  async function deliver(url: URL, { method, body }: RequestInit): Promise<Response> {
    const headers = { "content-length": String(typeof body === "string" ? Buffer.byteLength(body) : 0) };
    return app.fetch(new Request(url, { method, body, headers }));
  }

  /** A client learns of a loss only by its own deadline. */
  const waitInVain = ({ signal }: RequestInit): Promise<never> =>
    new Promise((_, reject) => signal?.addEventListener("abort", () => reject(signal.reason)));

  const network = {
    requests: 0,
    /** The share of requests that go unanswered. Half of those have reached the service. */
    lostShare: (): number => 0,
    deliver,
    async fetch(url: URL, request: RequestInit): Promise<Response> {
      network.requests++;
      const isLost = random.chance(network.lostShare());
      await travel();
      if (isLost && random.chance(1 / 2)) return waitInVain(request);
      const response = await deliver(url, request);
      await travel();
      return isLost ? waitInVain(request) : response;
    },
  };
  return network;
}
