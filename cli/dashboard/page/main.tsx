import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { GroupPage } from "./group.tsx";
import { type Filter, GroupListPage } from "./group-list.tsx";

function App() {
  const [hash, setHash] = useState(location.hash);
  // Kept here, so that it is still set on the way back from a group.
  const [filter, setFilter] = useState<Filter>({ text: "" });
  useEffect(() => {
    addEventListener("hashchange", () => {
      setHash(location.hash);
      scrollTo(0, 0);
    });
  }, []);
  const [, stream, group] = /^#\/([\w.-]+)\/([\w.-]+)\/?$/.exec(hash) ?? [];
  if (stream && group) return <GroupPage key={hash} stream={stream} group={group} />;
  return <GroupListPage filter={filter} onFilter={setFilter} />;
}

render(<App />, document.body.appendChild(document.createElement("div")));
