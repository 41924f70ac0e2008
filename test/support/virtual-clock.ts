// A clock that jumps to the next timer whenever no request is under way. The servers and sockets stay real.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { VirtualClock } from "../simulation/clock.ts";

const QUIET_TURNS = 3;

/** It watches `fetch` until it is closed. */
export function startVirtualClock() {
  const underWay = new Set();

  function track(work) {
    const settled = work.then(forget, forget);
    function forget() {
      underWay.delete(settled);
    }
    underWay.add(settled);
    return work;
  }

  const realFetch = globalThis.fetch;
  const withWholeBody = async (answer) => new Response(answer.body && (await answer.arrayBuffer()), answer);
  globalThis.fetch = (...request) => track(realFetch(...request).then(withWholeBody));

  async function quiet() {
    for (let turns = 0; turns < QUIET_TURNS; turns = underWay.size > 0 ? 0 : turns + 1) {
      await Promise.all(underWay);
      await nextTurn();
    }
  }

  return Object.assign(new VirtualClock(quiet), {
    track,
    close: () => void Object.assign(globalThis, { fetch: realFetch }),

    /** For an SDK client. `gate` is awaited before each request, and may throw or never answer. */
    requestHandler(gate = () => {}) {
      const handler = new NodeHttpHandler();
      const whole = async ({ response }) => ({
        response: Object.assign(response, { body: Readable.from(await buffer(response.body)) }),
      });
      return {
        async handle(...request) {
          await gate(request[0]);
          return track(handler.handle(...request).then(whole));
        },
        destroy: () => handler.destroy(),
      };
    },
  });
}
