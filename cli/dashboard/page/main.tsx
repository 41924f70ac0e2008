import { render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useAddress } from "../parts/address.ts";
import { BudgetPage } from "./budget.tsx";
import { DemoPage } from "./demo.tsx";
import { Notice, Page } from "./frame.tsx";
import { GroupPage } from "./group.tsx";
import { GroupListPage } from "./group-list.tsx";

/** A name cannot be "." or "..", which would lead a request to another route. */
const GROUP_PATH = /^\/(?!\.\.?\/)([\w.-]{1,255})\/(?!\.\.?\/?$)([\w.-]{1,255})\/?$/;
const BUDGET_PATH = /^\/budget:(?!\.\.?$)([\w.-]{1,255})$/;

const BadLink = ({ path }: { path: string }) => (
  <Page title="Not a valid link">
    <Notice title="This link is not valid">
      <p>
        <code>#{path}</code> names no group. A group's link ends in <code>#/STREAM/GROUP</code>.
      </p>
      <a class="link" href="#/">
        See all groups
      </a>
    </Notice>
  </Page>
);

function App() {
  const { path } = useAddress();
  useLayoutEffect(() => void scrollTo(0, 0), [path]);
  if (path === "" || path === "/") return <GroupListPage />;
  if (path === "/demo") return <DemoPage />;
  const [, budget] = BUDGET_PATH.exec(path) ?? [];
  if (budget) return <BudgetPage key={path} name={budget} />;
  const [, stream, group] = GROUP_PATH.exec(path) ?? [];
  return stream && group ? <GroupPage key={path} stream={stream} group={group} /> : <BadLink path={path} />;
}

// The browser would restore the place before the list had loaded.
history.scrollRestoration = "manual";
render(<App />, document.body.appendChild(document.createElement("div")));
