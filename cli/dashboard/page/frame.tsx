// What every page has: the bar at the top, and word of how fresh its data is.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SECOND_MS } from "../../../shared/time.ts";
import { moment } from "../parts/format.ts";
import { Badge } from "../parts/layout.tsx";
import type { Polled } from "./poll.ts";

/** Data older than this is not called live. */
export const LIVE_MS = 8 * SECOND_MS;

interface LoadedProps<Data> {
  polled: Polled<Data>;
  children(data: Data): ComponentChildren;
}

/** Shows the latest data, marked as stale after an error. Before any has loaded, shows the error or "Loading…". */
export function Loaded<Data>({ polled: { data, loadedAt, error }, children }: LoadedProps<Data>) {
  return (
    <>
      {error && (
        <p class="alert" role="alert">
          <Badge tone="warning">{loadedAt ? `Not updated since ${moment(loadedAt)}` : "Cannot load"}</Badge>
          <span>{error}</span>
          <span class="note">Still trying…</span>
        </p>
      )}
      {data !== undefined && <div class={error ? "loaded stale" : "loaded"}>{children(data)}</div>}
      {data === undefined && !error && (
        <p class="card loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

interface FreshnessProps {
  polled: Polled<unknown>;
  /** When the data was worked out, if that was well before it was loaded. */
  asOf?: number;
  /** The service could not bring all of it up to date. */
  isPartlyStale?: boolean;
}

function Freshness({ polled: { loadedAt, error }, asOf, isPartlyStale }: FreshnessProps) {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), SECOND_MS);
    return () => clearInterval(timer);
  }, []);
  if (loadedAt === undefined) return null;
  if (error || isPartlyStale) return <span class="pulse stopped">{error ? "Stale" : "Partly stale"}</span>;
  if (asOf === undefined && now - loadedAt < LIVE_MS) return <span class="pulse live">Live</span>;
  return <span class="pulse">As of {moment(asOf ?? loadedAt)}</span>;
}

export function Page({
  title,
  status,
  children,
}: {
  title: string;
  status?: ComponentChildren;
  children: ComponentChildren;
}) {
  useEffect(() => {
    document.title = `${title} · Headgate`;
  }, [title]);
  return (
    <>
      <nav class="bar">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" />
          Headgate
        </a>
        <a href="#/">All groups</a>
        {status}
      </nav>
      <main>{children}</main>
    </>
  );
}

export const PolledPage = <Data,>({
  title,
  polled,
  children,
  ...freshness
}: LoadedProps<Data> & Omit<FreshnessProps, "polled"> & { title: string }) => (
  <Page title={title} status={<Freshness polled={polled} {...freshness} />}>
    <Loaded polled={polled}>{children}</Loaded>
  </Page>
);

/** Fills a page that has nothing else to show. */
export const Notice = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="card empty">
    <h1>{title}</h1>
    {children}
  </div>
);
