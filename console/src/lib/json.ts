/* JSON in which every number keeps its digits and every object the order of its keys. */

export class Exact {
  constructor(readonly text: string) {}

  /** For counts, times and charts. An ID or an amount is only ever shown as its `text`. */
  get rounded(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }
}

export type Json = null | boolean | string | Exact | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

// JavaScript lists keys such as "2" first, wherever they stood.
const keyOrders = new WeakMap<object, string[]>();

function untag(_key: string, value: unknown): unknown {
  if (typeof value === "string") return value[0] === "n" ? new Exact(value.slice(1)) : value.slice(1);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [key.slice(1), member] as const);
  const object = Object.fromEntries(entries);
  keyOrders.set(
    object,
    entries.map(([key]) => key),
  );
  return object;
}

/** Numbers pass through JSON.parse as strings; a first letter tells them from real ones. */
export function parseJson(text: string): Json {
  const tagged = text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`));
  return JSON.parse(tagged, untag) as Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && !!value && !Array.isArray(value) && !(value instanceof Exact);
}

export function keysOf(object: JsonObject): string[] {
  return keyOrders.get(object) ?? Object.keys(object);
}

/** What lies at a path of keys, if anything. */
export function dig(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

// These would reorder or hide in the text around them, so that it read as something else.
const UNSEEN = /[\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]/g;

function quote(text: string): string {
  return JSON.stringify(text).replace(
    UNSEEN,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export type Token = readonly [kind: "key" | "string" | "number" | "word" | "mark", text: string];

/** `indent` is null for a single line. */
export function* tokensOf(value: Json, indent: string | null = ""): Generator<Token> {
  if (typeof value === "string") return yield ["string", quote(value)];
  if (value instanceof Exact) return yield ["number", value.text];
  if (value === null || typeof value === "boolean") return yield ["word", String(value)];

  const [open, close] = Array.isArray(value) ? ["[", "]"] : ["{", "}"];
  const members = Array.isArray(value)
    ? value.map((item) => [null, item] as const)
    : keysOf(value).map((key) => [key, value[key] ?? null] as const);
  const inner = indent === null ? null : `${indent}  `;
  for (const [position, [key, member]] of members.entries()) {
    yield ["mark", (position ? "," : open) + (inner === null ? " " : `\n${inner}`)];
    if (key !== null) yield ["key", `${quote(key)}: `];
    yield* tokensOf(member, inner);
  }
  yield ["mark", (!members.length ? open : indent === null ? " " : `\n${indent}`) + close];
}

export function jsonText(value: Json, indent: string | null = ""): string {
  return Array.from(tokensOf(value, indent), ([, text]) => text).join("");
}

/** A text as it is, and anything else as one line of JSON. */
export function plainText(value: Json | undefined): string {
  return value === undefined || value === null ? "" : typeof value === "string" ? value : jsonText(value, null);
}
