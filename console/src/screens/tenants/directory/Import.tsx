/* Importing a spreadsheet: a dry run first, which says what would change. */

import { t, word } from "../../../i18n/translate";
import { ask, change } from "../../../lib/api";
import type { Exact } from "../../../lib/json";
import { Button } from "../../../ui/Button";
import { prompt } from "../../../ui/Dialog";
import { Field } from "../../../ui/Form";
import { Card } from "../../../ui/Page";
import { Warnings } from "../../../ui/States";
import { Table } from "../../../ui/Table";
import { toast } from "../../../ui/Toasts";
import { Count } from "../../../ui/Values";

interface Tally {
  kind: string;
  added: Exact;
  changed: Exact;
}

/** As bytes, since the server tells a CSV file's encoding. */
async function upload(file: File): Promise<{ name: string; base64: string }> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { name: file.name, base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

async function rehearse(route: string, chosen: File): Promise<void> {
  const file = await upload(chosen);
  const { items, messages } = await ask<Tally>("POST", route, { file, dry_run: true });
  prompt({
    title: t("Import {name}", { name: file.name }),
    action: t("Import"),
    body: (
      <>
        <Warnings messages={messages} />
        <Card>
          <Table
            label={t("Changes")}
            rows={items}
            keyOf={({ kind }) => kind}
            columns={[
              { title: t("Kind"), look: "fill", cell: ({ kind }) => word(kind) },
              { title: t("To add"), look: "number", cell: ({ added }) => <Count of={added} /> },
              { title: t("To change"), look: "number", cell: ({ changed }) => <Count of={changed} /> },
            ]}
            empty={null}
          />
        </Card>
      </>
    ),
    run: () => change("POST", route, { file }).then(() => toast(t("{name} is imported.", { name: file.name }))),
  });
}

export function ImportButton({ route }: { route: string }) {
  const open = () => {
    let chosen: File | undefined;
    prompt({
      title: t("Import people"),
      action: t("Continue"),
      body: (
        <Field
          label={t("A CSV or xlsx file")}
          help={t(
            "Columns: username, name, email, phone, password, employee, department (as A/B/C), title, roles. All of it is imported, or nothing.",
          )}
          type="file"
          accept=".csv,.xlsx"
          required
          onChange={(event) => (chosen = event.currentTarget.files?.[0])}
        />
      ),
      run: async () => chosen && rehearse(`${route}/directory/import`, chosen),
    });
  };
  return (
    <Button icon="upload" onClick={open}>
      {t("Import people")}
    </Button>
  );
}
