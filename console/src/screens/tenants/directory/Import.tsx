/* Importing a spreadsheet: a dry run first, which says what would change. */

import { t, word } from "../../../i18n/translate";
import { ask, change } from "../../../lib/api";
import type { Exact } from "../../../lib/json";
import { Button } from "../../../ui/Button";
import { prompt } from "../../../ui/Dialog";
import { Field, SelectField } from "../../../ui/Form";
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

/** As bytes, since it may be a workbook or in any encoding. */
async function upload(file: File): Promise<{ name: string; base64: string }> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { name: file.name, base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

async function rehearse(route: string, chosen: File, encoding?: string): Promise<void> {
  const file = await upload(chosen);
  const plan = await ask<Tally>("POST", route, { file, encoding, dry_run: true });
  prompt({
    title: t("Import {name}", { name: file.name }),
    action: t("Import"),
    body: (
      <>
        <Warnings reply={plan} />
        <Card>
          <Table
            label={t("Changes")}
            rows={plan.items}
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
    run: () =>
      change("POST", route, { file, encoding }).then(() => toast(t("{name} is imported.", { name: file.name }))),
  });
}

export function ImportButton({ route }: { route: string }) {
  const open = () => {
    let chosen: File | undefined;
    prompt({
      title: t("Import people"),
      action: t("Continue"),
      body: (
        <>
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
          <SelectField
            label={t("Encoding of a CSV file")}
            help={t("Excel on Chinese Windows saves CSV as GBK.")}
            name="encoding"
            options={[
              ["", "UTF-8"],
              ["gb18030", "GBK / GB18030"],
              ["windows-1252", "Windows-1252"],
            ]}
          />
        </>
      ),
      run: async ({ encoding }) => chosen && rehearse(`${route}/directory/import`, chosen, encoding),
    });
  };
  return (
    <Button icon="upload" onClick={open}>
      {t("Import people")}
    </Button>
  );
}
