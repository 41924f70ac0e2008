import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { withDashboard } from "../../../cli/dashboard/app.ts";
import { listen } from "../../../cli/local/listen.ts";
import { useBrowser, waitForTexts } from "../dashboard/browser.ts";

const open = useBrowser();

async function serve(handler) {
  const server = await listen(createServer(getRequestListener(handler)));
  onTestFinished(server.close);
  return server.url;
}

/** A guarded API, with the status of each request for it, and the ones that got through. */
async function guardedApi() {
  const statuses = [];
  const reached = [];
  const guarded = withDashboard(({ method, url }) => {
    // The browser itself asks for an icon to go with a refusal.
    if (!url.endsWith("/favicon.ico")) reached.push(method);
    return Response.json({ groups: [] });
  });
  const url = await serve(async (request) => {
    const response = await guarded(request);
    if (request.url.includes("/v1/")) statuses.push(response.status);
    return response;
  });
  return { url, statuses, reached };
}

async function otherPage(host, html) {
  const url = await serve(() => new Response(html, { headers: { "Content-Type": "text/html" } }));
  return (await open(url.replace("127.0.0.1", host))).page;
}

test.each(["127.0.0.1", "localhost"])("a page on another port of %s cannot reach the API", async (host) => {
  const { url, statuses, reached } = await guardedApi();
  const api = `${url}/v1/groups`;
  const page = await otherPage(
    host,
    `<img src="${api}?img"><script src="${api}?script"></script><iframe src="${api}?frame"></iframe>
    <form method="post" enctype="text/plain" action="${api}"><button>Send</button></form><a href="${api}">Reporter</a>`,
  );
  const inits = [{}, { mode: "no-cors" }, { mode: "no-cors", method: "POST", body: "{}" }, { method: "DELETE" }];
  for (const init of inits) await page.evaluate(([api, init]) => fetch(api, init).then(String, String), [api, init]);
  const start = page.url();
  for (const control of ["button", "a"]) {
    await page.locator(control).click();
    await page.getByText("Other web pages may not use this server").waitFor();
    if (control === "button") await page.goto(start);
  }
  expect(statuses.length).toBeGreaterThanOrEqual(9);
  expect(new Set(statuses)).toEqual(new Set([403]));
  expect(reached).toEqual([]);
});

test("another page can link to the dashboard, but cannot frame it", async () => {
  const { url, reached } = await guardedApi();
  const page = await otherPage("localhost", `<iframe src="${url}"></iframe><a href="${url}">Reporter</a>`);
  expect(await page.frames()[1].content()).not.toContain("dashboard.js");
  expect(reached).toEqual([]);

  await page.locator("a").click();
  expect(await waitForTexts(page.getByRole("heading"))).toEqual(["No groups yet"]);
});

test("a page whose name now leads to loopback is refused, though the browser takes it for the same origin", async () => {
  const { url, reached } = await guardedApi();
  const { page } = await open(url.replace("127.0.0.1", "localhost.rebound.test"));
  expect(await page.evaluate(async () => (await fetch("/v1/groups")).status)).toBe(403);
  expect(reached).toEqual([]);
});

test("a browser that sends only Origin is refused too, and a program needs no header", async () => {
  const { url, reached } = await guardedApi();
  const post = async (headers) => (await fetch(`${url}/v1/groups`, { method: "POST", headers })).status;
  expect([await post({ Origin: "http://127.0.0.1:1" }), await post({ Origin: "null" })]).toEqual([403, 403]);
  expect([await post({}), await post({ Origin: url })]).toEqual([200, 200]);
  expect(reached).toEqual(["POST", "POST"]);
});
