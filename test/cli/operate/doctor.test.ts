import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../../cli/local/listen.ts";
import { watch } from "../../../shared/service/watcher/run.ts";
import { startService } from "../../support/service.ts";
import { headgate } from "../command.ts";

/** The service behind a gateway that refuses some requests, as IAM would. */
async function examine({ isDenied = () => false, now = Date.now, hasWatcherRun = true } = {}) {
  const service = await startService({ now });
  if (hasWatcherRun) await watch(service.service);
  async function answer(request) {
    if (isDenied(request)) return Response.json({ message: "Forbidden" }, { status: 403 });
    return service.app.request(request.url, { method: request.method, body: (await request.text()) || undefined });
  }
  const gateway = await listen(createServer(getRequestListener(answer, { overrideGlobalObjects: false })));
  onTestFinished(gateway.close);
  const { code, stdout } = await headgate(["doctor", "--wait", "0"], { url: gateway.url });
  const failed = stdout.split("\n").filter((line) => line.startsWith("FAILED"));
  return { code, stdout, failed, groups: (await service.ok("GET", "/v1/groups")).groups };
}

test("a service that works passes every check, and nothing is left behind", async () => {
  const { code, stdout, groups } = await examine();
  expect([code, stdout.match(/^ok/gm).length, groups]).toEqual([0, 8, []]);
});

test("a watcher that has never run, and a clock that is off, are named", async () => {
  const { code, failed } = await examine({ hasWatcherRun: false, now: () => Date.now() + 90_000 });
  expect(failed).toEqual([
    expect.stringMatching(/clock is 1m \d+s off/),
    expect.stringContaining("has never finished a run"),
  ]);
  expect(code).toBe(2);
});

test("a viewer is told which grant the reports need, and the other checks go on", async () => {
  const { code, stdout, failed } = await examine({ isDenied: ({ method }) => method !== "GET" });
  expect(failed[0]).toMatch(/POST \S+\/reports was refused\. Your role needs grantAdmin/);
  expect([code, /^ok +watcher/m.test(stdout)]).toEqual([6, true]);
});

test("a scratch group that cannot be deleted is named, and is done, so it pages nobody", async () => {
  const { stdout, groups } = await examine({
    isDenied: ({ method, url }) => method === "DELETE" && !url.includes("/workers"),
  });
  expect(stdout).toContain(`headgate retire headgate-doctor/${groups[0].group}`);
  expect(groups).toMatchObject([{ health: "ok", activeWorkers: 0 }]);
});
