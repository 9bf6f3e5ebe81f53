export type Query = Record<string, string | number | boolean | null | undefined>;

export interface Diagnostic {
  file: string;
  line: number;
  column: number;
  severity: "error" | "warning";
  code: string;
  message: string;
  hint: string | null;
  component: string | null;
  setting: string | null;
}

/** The body of every refusal. Some have further keys. */
export interface Refusal extends Record<string, unknown> {
  message: string;
  hint?: string | null;
  diagnostics?: Diagnostic[];
}

/** Its message includes the hint. The status is 0 if the server did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly body: Refusal,
  ) {
    super([body.message, body.hint].filter(Boolean).join(" "));
  }
}

/** Dispatched on the window when the server no longer knows the session. */
export const LOGGED_OUT = "jobflow:logged-out";

export const encodePath = (path: string) => path.split("/").map(encodeURIComponent).join("/");

/** Leaves out values that are empty. */
export function withQuery(url: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${url}?${text}` : url;
}

export const jobUrl = (path: string) => `/api/jobs/${encodePath(path)}`;

/** A whole number that JavaScript would round, such as a long in a token, is kept as its digits. */
function parsed(text: string) {
  const exact = (_: string, value: unknown, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
  return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
}

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export async function request<Reply>(
  method: Method,
  url: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Reply> {
  const content =
    body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, { method, signal, ...content }).catch(() => {
    throw new ApiError(0, { message: "The server does not answer.", hint: "Is `jobflow serve` still running?" });
  });
  if (response.ok) return response.status === 204 ? (undefined as Reply) : parsed(await response.text());
  if (response.status === 401) dispatchEvent(new Event(LOGGED_OUT));
  const unexplained = { message: `The server answered with status ${response.status}.` };
  throw new ApiError(response.status, await response.json().catch(() => unexplained));
}
