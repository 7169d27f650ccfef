/* The editor, checked by the server as one types, beside the preview or the history. */

import { useEffect, useState } from "preact/hooks";
import type { Schema } from "../../editor/completion";
import { t } from "../../i18n/translate";
import { may, tenantRoute } from "../../lib/access";
import { ApiError, ask } from "../../lib/api";
import { useQuery, useSettled } from "../../lib/query";
import type { DefinitionRow } from "../../lib/rows";
import { Code } from "../../ui/Code";
import { Segments } from "../../ui/Filters";
import { Icon } from "../../ui/Icon";
import { Card } from "../../ui/Page";
import { asFile } from "./drafts";
import { History } from "./History";
import { Preview } from "./Preview";

interface Checked {
  text?: string;
  error?: Error;
  lastGood?: string;
}

function useCheck(tenant: string | null, name: string | undefined, typed: string): Checked {
  const text = useSettled(typed, 400);
  const [checked, setChecked] = useState<Checked>({});
  useEffect(() => {
    if (!may("admin")) return;
    let isCurrent = true;
    ask("POST", `${tenantRoute(tenant)}/check`, { files: [asFile(text, name)] }).then(
      () => isCurrent && setChecked({ text, lastGood: text }),
      (error: Error) => isCurrent && setChecked(({ lastGood }) => ({ text, error, lastGood })),
    );
    return () => void (isCurrent = false);
  }, [text, tenant]);
  return checked;
}

function Verdict({ checked: { text, error }, typed }: { checked: Checked; typed: string }) {
  if (!may("admin")) return <footer>{t("Only an administrator can edit this.")}</footer>;
  const line = error instanceof ApiError && error.line;
  return (
    <footer class="verdict-line">
      <span role="status" class={text === typed ? `toned ${error ? "bad" : "good"}` : ""}>
        <Icon name={text !== typed ? "clock" : error ? "alert" : "good"} />
        {text !== typed ? t("Checking…") : line ? t("Line {n} is wrong", { n: line }) : (error?.message ?? t("Valid"))}
      </span>
      <small>{t("Ctrl+Space completes · Esc, then Tab, leaves")}</small>
    </footer>
  );
}

interface Props {
  kind: string;
  tenant: string | null;
  stored?: DefinitionRow;
  text: string;
  onChange: (text: string) => void;
}

export function Workbench({ kind, tenant, stored, text, onChange }: Props) {
  const schema = useQuery<Schema>("/schema").reply?.items[0];
  const checked = useCheck(tenant, stored?.name, text);
  const { error } = checked;
  const fault =
    error instanceof ApiError && error.line
      ? {
          line: error.line,
          message: [error.message.replace(/^.*?\.yaml:\d+: /, ""), error.hint].filter(Boolean).join("\n"),
        }
      : undefined;
  const edit = may("admin") ? onChange : undefined;
  const panes = [
    ...(kind === "flow" && edit ? [["preview", t("Preview")] as const] : []),
    ...(stored ? [["history", t("History")] as const] : []),
  ];
  const [pane, setPane] = useState<string | undefined>(panes[0]?.[0]);
  return (
    <div class="workbench">
      <Card>
        <Code label={t("Definition")} text={text} onChange={edit} schema={schema} fault={fault} />
        <Verdict checked={checked} typed={text} />
      </Card>
      {pane && (
        <Card tools={<Segments label={t("Beside the editor")} options={panes} value={pane} onChange={setPane} />}>
          {kind === "flow" && edit && (
            <div class="pane" hidden={pane !== "preview"}>
              <Preview tenant={tenant} name={stored?.name} text={checked.lastGood} />
            </div>
          )}
          {pane === "history" && stored && <History definition={stored} onRestore={edit} />}
        </Card>
      )}
    </div>
  );
}
