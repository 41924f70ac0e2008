// A server on loopback asks for no credentials, yet any page open in the operator's browser can send it requests.
// Browsers say where a request comes from, in headers that a page cannot set. Other clients say nothing, and pass.

// On any port, since a tunnel may forward another.
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const followsLinkToPage = ({ method, headers, url }: Request): boolean =>
  method === "GET" && headers.get("sec-fetch-dest") === "document" && new URL(url).pathname === "/";

/** Why the request must be refused, if it must. */
export function refusalOf(request: Request): string | undefined {
  const { headers } = request;
  const host = headers.get("host") ?? "";
  // A page whose own name has been rebound to 127.0.0.1 counts as the same origin, but still sends that name.
  if (!LOOPBACK_HOST.test(host)) return "Host: must be 127.0.0.1 or localhost.";

  // A page on another port is "same-site". "none" is the address bar or a bookmark.
  const site = headers.get("sec-fetch-site") ?? "none";
  const origin = headers.get("origin");
  const isOwn = (site === "none" || site === "same-origin") && (origin === null || origin === `http://${host}`);
  return isOwn || followsLinkToPage(request) ? undefined : "Other web pages may not use this server.";
}
