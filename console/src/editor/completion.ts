/* Offers the keys and values that the server's JSON Schema allows at the cursor. */

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { EditorState } from "@codemirror/state";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  title?: string;
  description?: string;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
}

/** A schema with all that it refers to. Lists are seen through, since a path holds only keys. */
function variants(root: Schema, schema: Schema | undefined): Schema[] {
  if (!schema) return [];
  const referred = schema.$ref
    ?.split("/")
    .slice(1)
    .reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], root) as Schema | undefined;
  const parts = [referred, schema.items, ...(schema.oneOf ?? []), ...(schema.anyOf ?? []), ...(schema.allOf ?? [])];
  return [schema, ...parts.flatMap((part) => variants(root, part))];
}

function child({ properties = {}, additionalProperties }: Schema, key: string): Schema | undefined {
  if (Object.hasOwn(properties, key)) return properties[key];
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}

const KEY_LINE = /^([\s-]*)([^\s#:"'{}[\]]+):/;

/** The keys of the blocks around a line, from its indentation, and the document's first key. */
function blockPath(state: EditorState, number: number, column: number): { path: string[]; kind?: string } {
  const path: string[] = [];
  let kind: string | undefined;
  for (let above = number - 1, indent = column; above > 0; above--) {
    const { text } = state.doc.line(above);
    if (text.startsWith("---")) break;
    const [, lead, key] = KEY_LINE.exec(text) ?? [];
    if (lead === undefined || !key) continue;
    if (!lead) kind = key;
    if (lead.length >= indent) continue;
    path.unshift(key);
    indent = lead.length;
  }
  return { path, kind };
}

/** The keys whose `{` is still open at the end of a line's `text`. */
function inlinePath(text: string): string[] {
  const open: (string | undefined)[] = [];
  for (const [mark, key] of text.replace(/"[^"]*"|'[^']*'/g, "").matchAll(/(?:([\w$]+):\s*\[?\s*)?\{|\}/g)) {
    if (mark === "}") open.pop();
    else open.push(key);
  }
  return open.filter((key) => key !== undefined);
}

function keyOptions(root: Schema, schemas: Schema[]): Completion[] {
  const options = schemas.flatMap(({ properties = {}, required }) =>
    Object.entries(properties).map(([label, schema]): Completion => ({
      label,
      apply: `${label}: `,
      info: variants(root, schema).find(({ description }) => description)?.description,
      boost: required?.includes(label) ? 1 : 0,
    })),
  );
  return [...new Map(options.map((option) => [option.label, option])).values()];
}

function valueOptions(schemas: Schema[]): Completion[] {
  const values = schemas.flatMap(
    (schema) => schema.enum ?? ([schema.type].flat().includes("boolean") ? [true, false] : []),
  );
  return [...new Set(values.map(String))].map((label) => ({ label }));
}

export function complete(root: Schema, { state, pos, explicit }: CompletionContext): CompletionResult | null {
  if (/Comment|Quoted|BlockLiteral/.test(syntaxTree(state).resolveInner(pos, -1).name)) return null;
  const line = state.doc.lineAt(pos);
  const before = line.text.slice(0, pos - line.from);
  const [, valueOf, typed] = /(?:^[\s-]*|[{,]\s*)(?:(\w+):\s+\[?)?(\w*)$/.exec(before) ?? [];
  if (typed === undefined || (!typed && !explicit && !valueOf)) return null;

  const { path, kind } = blockPath(state, line.number, before.search(/[^\s-]|$/));
  const kinds = variants(root, root);
  const own = kinds.filter(({ title }) => title === kind);
  const schemas = [...path, ...inlinePath(before), ...(valueOf ? [valueOf] : [])].reduce(
    (outer, key) => outer.flatMap((schema) => variants(root, child(schema, key))),
    kind && own.length ? own : kinds,
  );
  return {
    from: pos - typed.length,
    options: valueOf ? valueOptions(schemas) : keyOptions(root, schemas),
    validFor: /^\w*$/,
  };
}
