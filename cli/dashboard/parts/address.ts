// What the reader has chosen is kept in the address, as in `#/orders/billing?range=6h`, so that a link shows the same
// view.
import { useEffect, useState } from "preact/hooks";

/** Undefined or empty removes a choice. */
export type Choices = Record<string, string | number | undefined>;

export function readAddress(): { path: string; choices: URLSearchParams } {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path, choices: new URLSearchParams(query.join("?")) };
}

/** The present address with these changes. */
export function addressWith(changes: Choices): string {
  const { path, choices } = readAddress();
  for (const [name, value = ""] of Object.entries(changes)) {
    if (value === "") choices.delete(name);
    else choices.set(name, String(value));
  }
  return `#${path || "/"}${choices.size > 0 ? `?${choices}` : ""}`;
}

/** Replaces the address, so that going back leaves the page and does not undo each key press. */
export function choose(changes: Choices): void {
  history.replaceState(null, "", addressWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Draws the component again whenever the address changes. */
export function useAddress() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return readAddress();
}

export const useChoice = (name: string): string | undefined => useAddress().choices.get(name) ?? undefined;
