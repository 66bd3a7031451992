/** Calls the API. It uses no DOM, so workers can call it too. */

const TIMEOUT_MS = 35_000; // API Gateway gives up at 30 s

/** `message` is the server's own account of the cause. Status 0 means that no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterS: number | null = null,
  ) {
    super(message);
  }

  /** Whether the same request may succeed later. */
  get temporary(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export interface Call {
  token?: string | null;
  /** Default: POST where there is something to send, and otherwise GET. */
  method?: string;
  json?: unknown;
  body?: BodyInit;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** The reply, if it is a success. Otherwise throws an ApiError, or the reason of `signal`. */
export async function request(url: string, options: Call = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  if (options.token) headers.set("Authorization", `Bearer ${options.token}`);
  if (options.json !== undefined) headers.set("Content-Type", "application/json");
  const body = options.json === undefined ? options.body : JSON.stringify(options.json);
  const method = options.method ?? (body === undefined ? "GET" : "POST");
  const timeout = AbortSignal.timeout(options.timeoutMs ?? TIMEOUT_MS);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const response = await fetch(url, { method, headers, body, signal }).catch(() => {
    options.signal?.throwIfAborted();
    throw new ApiError(0, "the server cannot be reached");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  const cause = problem?.detail ?? `the server answered with status ${response.status}`;
  throw new ApiError(response.status, cause, Number(response.headers.get("Retry-After")) || null);
}

export async function call<Reply = void>(url: string, options: Call = {}): Promise<Reply> {
  const response = await request(url, options);
  if (response.status === 204) return undefined as Reply;
  return response.json().catch(() => {
    options.signal?.throwIfAborted();
    throw new ApiError(0, "the server's answer was cut off");
  });
}

/** A `next` link as a path on this host: behind a proxy, the link may name another. */
export function onThisHost(link: string): string {
  const { pathname, search } = new URL(link);
  return pathname + search;
}
