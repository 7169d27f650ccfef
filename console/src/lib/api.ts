/* Requests to the server: its one shape of reply and of error, and its tasks. */

import { signal } from "@preact/signals";
import { t } from "../i18n/translate";
import { type Exact, parseJson } from "./json";

export type Role = "viewer" | "operator" | "admin";

export interface Session {
  user: string;
  role: Role;
  tenant: string | null;
  csrf: string;
  version: string;
}

export interface Message {
  level: "info" | "warning" | "error";
  text: string;
  hint?: string;
}

export interface Reply<Row> {
  items: Row[];
  next: string | null;
  attention: boolean;
  messages: Message[];
  /** The list was too long for one reply. */
  truncated?: boolean;
}

interface Fault {
  code: string;
  message: string;
  hint?: string;
  line?: Exact;
}

type Body<Row> = Reply<Row> & { error?: Fault };

export interface Task {
  id: string;
  state: "running" | "done" | "failed" | "cancelled";
  progress: string | null;
  steps: string[];
  result: Body<unknown> | null;
}

export class ApiError extends Error {
  readonly code: string;
  readonly hint?: string;
  readonly line?: number;

  constructor(fault: Fault) {
    super(fault.message);
    this.code = fault.code;
    this.hint = fault.hint;
    this.line = fault.line?.rounded;
  }
}

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;
export type Method = "POST" | "PUT" | "PATCH" | "DELETE";

export const session = signal<Session | null>(null);

/** Stays set when a session lapses, so that the screen and its unsaved work can stay too. */
export const hasLapsed = signal(false);

/** Counts changes made from this page; whatever is on screen is then read again. */
export const revision = signal(0);

/** A template tag that escapes each name in a path. */
export function path(parts: TemplateStringsArray, ...names: (string | Exact)[]): string {
  return String.raw({ raw: parts }, ...names.map((name) => encodeURIComponent(String(name))));
}

/** Leaves out what is blank or false. */
export function withQuery(base: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values].flat().flatMap((value) => (value ? [[key, String(value)]] : [])),
  );
  return pairs.length ? `${base}?${new URLSearchParams(pairs)}` : base;
}

export function apiUrl(route: string, query?: Query): string {
  return withQuery(`api/v1${route}`, query);
}

function checked<Row>(body: Body<Row>): Reply<Row> {
  if (body.error) throw new ApiError(body.error);
  return body;
}

async function exchange<Row>(url: string, request: RequestInit): Promise<[number, Reply<Row>]> {
  let status: number;
  let body: Body<Row>;
  try {
    const response = await fetch(url, request);
    status = response.status;
    body = parseJson(await response.text()) as unknown as Body<Row>;
  } catch {
    throw new ApiError({
      code: "unreachable",
      message: t("The server did not answer."),
      hint: request.method
        ? t("Your request may still have taken effect. Look before you repeat it.")
        : t("Check that tenon serve is running."),
    });
  }
  if (status === 401 && session.value && !url.endsWith("/password")) hasLapsed.value = true;
  return [status, checked(body)];
}

export async function get<Row>(url: string, abort?: AbortSignal): Promise<Reply<Row>> {
  return (await exchange<Row>(url, { signal: abort }))[1];
}

export function only<Row>(reply: Reply<Row>): Row {
  const [row] = reply.items;
  if (!row) throw new ApiError({ code: "not_found", message: t("Nothing was found.") });
  return row;
}

async function follow<Row>(first: Task, onProgress?: (task: Task) => void): Promise<Reply<Row>> {
  let task = first;
  for (onProgress?.(task); task.state === "running"; onProgress?.(task))
    task = only(await get<Task>(apiUrl(path`/tasks/${task.id}`, { wait: 5 })));
  if (task.state === "cancelled" || !task.result) throw new ApiError({ code: "cancelled", message: t("Cancelled.") });
  return checked(task.result as Body<Row>);
}

/** A request that changes nothing, though it has a body. A task is followed to its end. */
export async function ask<Row>(
  method: Method,
  route: string,
  parameters: object = {},
  onProgress?: (task: Task) => void,
): Promise<Reply<Row>> {
  const headers = { "X-CSRF-Token": session.value?.csrf ?? "" };
  const [status, reply] = await (method === "DELETE"
    ? exchange<Row>(apiUrl(route, parameters as Query), { method, headers })
    : exchange<Row>(apiUrl(route), {
        method,
        headers: { ...headers, "Content-Type": "application/json" },
        body: JSON.stringify(parameters),
      }));
  return status === 202 ? follow(only(reply) as Task, onProgress) : reply;
}

export async function change<Row>(...request: Parameters<typeof ask>): Promise<Reply<Row>> {
  try {
    return await ask<Row>(...request);
  } finally {
    revision.value++;
  }
}
