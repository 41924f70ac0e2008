import type { SignatureV4, SignatureV4Init } from "@smithy/signature-v4";

export interface SigningOptions {
  /** By default the one in an API Gateway URL, or else `AWS_REGION` or `AWS_DEFAULT_REGION`. */
  region?: string;
  /** By default the usual chain: the environment, a profile, the container's or instance's role. */
  credentials?: SignatureV4Init["credentials"];
  /** Makes each request, in place of the global `fetch`. */
  fetch?: (url: URL, request: RequestInit) => Promise<Response>;
}

export interface SignedRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** Covers the search for credentials too. */
  signal?: AbortSignal;
}

/** `path` starts with a slash, and may hold a query. */
export type SignedFetch = (path: string, request?: SignedRequest) => Promise<Response>;

const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url))) return url;
  throw new TypeError(`Headgate's URL must start with https://, or with http:// on this machine. It is "${text}".`);
}

function resolveRegion(url: URL, given: string | undefined): string {
  const inUrl = /\.execute-api\.([a-z\d-]+)\./.exec(url.hostname)?.[1];
  const region = given || inUrl || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  if (!region) throw new TypeError(`${url.origin} does not name its Region. Set AWS_REGION, or give a region.`);
  return region;
}

async function loadSigner(region: string, credentials: SigningOptions["credentials"]): Promise<SignatureV4> {
  const [{ SignatureV4 }, { Sha256 }] = await Promise.all([
    import("@smithy/signature-v4"),
    import("@aws-crypto/sha256-js"),
  ]);
  credentials ??= (await import("@aws-sdk/credential-provider-node")).defaultProvider();
  return new SignatureV4({ service: "execute-api", region, credentials, sha256: Sha256 });
}

function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** Calls the service at `baseUrl`, signing with SigV4. A local server over http needs no credentials. */
export function signedFetch(baseUrl: string, options: SigningOptions = {}): SignedFetch {
  const base = parseUrl(baseUrl);
  const region = base.protocol === "https:" ? resolveRegion(base, options.region) : undefined;
  let signer: Promise<SignatureV4> | undefined;

  async function sign(region: string, url: URL, { method = "GET", headers, body }: SignedRequest) {
    signer ??= loadSigner(region, options.credentials);
    const { protocol, hostname, host, pathname: path, searchParams } = url;
    const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
    const request = { method, protocol, hostname, path, query, body, headers: { ...headers, host } };
    return (await (await signer).sign(request)).headers;
  }

  return async (path, request = {}) => {
    if (!path.startsWith("/")) throw new TypeError(`The path "${path}" must start with a slash.`);
    const url = new URL(base.origin + base.pathname.replace(/\/+$/, "") + path);
    // SigV4 spells a space %20, and the gateway signs what it receives.
    url.search = url.search.replaceAll("+", "%20");
    const headers = region ? await unlessAborted(sign(region, url, request), request.signal) : request.headers;
    // Following a redirect would hand the session token to another host.
    return (options.fetch ?? fetch)(url, { ...request, headers, redirect: "error" });
  };
}
