/* Applying shows first what would change, from a dry run. */

import { t, word } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { ApiError, ask, change, type Reply } from "../../lib/api";
import { type Exact, type Json, plainText } from "../../lib/json";
import { Badge } from "../../ui/Badge";
import { prompt } from "../../ui/Dialog";
import { Choice } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Notice, Warnings } from "../../ui/States";
import { Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";
import { Blank } from "../../ui/Values";
import { asFile } from "./drafts";

export interface Applied {
  kind: string;
  name: string;
  tenant: string | null;
  version: Exact;
  result: string;
  changes?: { path: string; from?: Json; to?: Json }[];
}

interface Application {
  tenant: string | null;
  text: string;
  /** The definition that was opened, and its version then. */
  opened?: { kind: string; name: string; base: number };
  onApplied: (first: Applied) => void;
}

function Changes({ row, isUnexpected }: { row: Applied; isUnexpected: boolean }) {
  const side = (value: Json | undefined, tone: string) =>
    value === undefined ? <Blank /> : <code class={`toned ${tone}`}>{plainText(value)}</code>;
  return (
    <>
      {isUnexpected && (
        <Notice tone="warn" title={t("This replaces {name}, which exists already.", { name: row.name })} />
      )}
      <Card
        title={[word(row.kind), row.name, row.tenant && `(${row.tenant})`].join(" ")}
        tools={<Badge>{word(row.result)}</Badge>}
      >
        <Table
          label={t("Changes")}
          rows={row.changes ?? []}
          keyOf={({ path }) => path}
          columns={[
            { title: t("Key"), look: "mono", cell: ({ path }) => path },
            { title: t("Before"), look: "prose", cell: ({ from }) => side(from, "bad") },
            { title: t("After"), look: "prose", cell: ({ to }) => side(to, "good") },
          ]}
          empty={<p class="padded muted">{t("No value changes.")}</p>}
        />
      </Card>
    </>
  );
}

function StateQuestion({ reason }: { reason: string }) {
  const answer = { type: "radio", name: "state", required: true };
  return (
    <>
      <Notice tone="warn" title={reason} />
      <Choice
        {...answer}
        value="keep_state"
        label={t("Keep the records and the cursor")}
        help={t("It is the same system at a new address. Nothing is sent again.")}
      />
      <Choice
        {...answer}
        value="reset_state"
        label={t("Forget the records and the cursor")}
        help={t("Everything is read and sent again.")}
      />
    </>
  );
}

export async function review({ tenant, text, opened, onApplied }: Application): Promise<void> {
  const route = `${tenantRoute(tenant)}/definitions`;
  const files = [asFile(text, opened?.name)];
  const rehearse = (extra?: object) => ask<Applied>("POST", route, { files, dry_run: true, ...extra });
  let reason: string | undefined;
  const plan: Reply<Applied> = await rehearse().catch((error: Error) => {
    if (!(error instanceof ApiError && error.hint?.includes("--keep-state"))) throw error;
    reason = error.message;
    return rehearse({ keep_state: true });
  });

  const isOpened = (row: Applied) => row.kind === opened?.kind && row.name === opened.name;
  const baseOf = (row: Applied) =>
    isOpened(row) ? opened?.base : row.version.rounded - Number(row.result !== "unchanged");
  const { items } = plan;
  const [first] = items;
  prompt({
    title: t("Apply these changes"),
    action: t("Apply"),
    look: "wide",
    body: (
      <>
        <Warnings reply={plan} />
        {items.map((row) => (
          <Changes
            key={row.kind + row.name}
            row={row}
            isUnexpected={!isOpened(row) && row.result === "would be updated"}
          />
        ))}
        {reason && <StateQuestion reason={reason} />}
      </>
    ),
    run: async ({ state }) => {
      const base_version = first && items.length === 1 ? baseOf(first) : undefined;
      const [applied] = (await change<Applied>("POST", route, { files, base_version, ...(state && { [state]: true }) }))
        .items;
      if (!applied) return;
      toast(t("Version {n} of {name} is applied.", { n: applied.version, name: applied.name }));
      onApplied(applied);
    },
  });
}
