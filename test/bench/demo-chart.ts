// `npm run chart:demo`: plays the demo, and saves its page as the README's picture.
import { runDemo } from "../../cli/demo/run.ts";
import { createTextView } from "../../cli/demo/views.ts";
import { launchBrowser, openPage } from "../support/browser.ts";

const browser = await launchBrowser();
const stopping = new AbortController();
const text = createTextView();
let url = "";

async function savePicture() {
  const { page } = await openPage(browser, `${url}/#/demo`, { viewport: { width: 1200, height: 900 } });
  await page.locator("canvas").nth(5).waitFor();
  await page.locator(".charts").screenshot({ path: "docs/demo.png" });
}

const view = {
  ...text,
  start(served) {
    url = served;
    text.start(served);
  },
  end(outcome) {
    text.end(outcome);
    void savePicture().finally(() => stopping.abort());
  },
};
await runDemo(view, { port: 0, mayUseOtherPort: false, staysUp: true, signal: stopping.signal });
await browser.close();
