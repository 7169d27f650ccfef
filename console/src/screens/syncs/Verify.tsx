import { t, word } from "../../i18n/translate";
import { may } from "../../lib/access";
import { count } from "../../lib/format";
import { useTask } from "../../lib/query";
import { place } from "../../lib/router";
import type { InstanceRow } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { SelectFilter } from "../../ui/Filters";
import { Card } from "../../ui/Page";
import { Empty, Notice, Progress } from "../../ui/States";
import { Table } from "../../ui/Table";
import { instanceOptions, syncRoute } from "./shared";

interface Difference {
  instance: string;
  table: string;
  key: string | null;
  local_key: string | null;
  problem: string;
  columns: string | null;
}

function Differences({ rows }: { rows: Difference[] }) {
  return (
    <>
      {rows.length > 0 && (
        <Notice tone="warn" title={t("{n} row differs|{n} rows differ", { n: count(rows.length) })} />
      )}
      <Table
        label={t("Differences")}
        rows={rows}
        keyOf={(_row, position) => String(position)}
        columns={[
          { title: t("Instance"), cell: (row) => row.instance },
          { title: t("Table"), cell: (row) => row.table },
          { title: t("Key"), look: "mono", cell: (row) => row.key },
          { title: t("Local key"), look: "mono", cell: (row) => row.local_key },
          { title: t("Problem"), cell: (row) => word(row.problem) },
          { title: t("Columns"), look: "prose", cell: (row) => row.columns },
        ]}
        empty={<Empty icon="good" title={t("Every row agrees with the master")} />}
      />
    </>
  );
}

export function Verify({ name, instances }: { name: string; instances: InstanceRow[] }) {
  const { instance } = place.value.query;
  const [verifying, startVerifying] = useTask<Difference>();
  const [repairing, startRepairing] = useTask();
  const verify = () => startVerifying(`${syncRoute(name)}/verify`, { instance });
  const repair = () =>
    prompt({
      title: t("Repair"),
      action: t("Repair"),
      body: (
        <>
          <strong class="subject">{instance ?? t("All instances")}</strong>
          <p>
            {t(
              "Rows that differ are written again from the master, and synced rows that it no longer has are deleted. Rows that the tenant made itself stay.",
            )}
          </p>
        </>
      ),
      run: async () => void startRepairing(`${syncRoute(name)}/repair`, { instance }).then(verify),
    });
  const isOff = !may("operator") || verifying.isRunning || repairing.isRunning;
  const tools = (
    <>
      <SelectFilter name="instance" label={t("Instance")} options={instanceOptions(instances)} />
      <Button look="primary" icon="check" disabled={isOff} onClick={() => void verify()}>
        {t("Verify")}
      </Button>
      <Button icon="sync" disabled={isOff} onClick={repair}>
        {t("Repair")}
      </Button>
    </>
  );
  return (
    <>
      <Progress work={repairing} />
      <Progress work={verifying} />
      <Card tools={tools}>
        {verifying.reply && !repairing.isRunning ? (
          <Differences rows={verifying.reply.items} />
        ) : (
          <Empty icon="database" title={t("Compare each tenant with the master")}>
            {t("Verifying reads every synced row on both sides, and changes nothing.")}
          </Empty>
        )}
      </Card>
    </>
  );
}
