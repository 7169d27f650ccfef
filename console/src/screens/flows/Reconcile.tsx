import { useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import type { Exact } from "../../lib/json";
import { useQuery, useTask } from "../../lib/query";
import type { FlowRow } from "../../lib/rows";
import { Badge, StatusBadge } from "../../ui/Badge";
import { Field, Form, SelectField } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Empty, Notice, Progress } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { Count } from "../../ui/Values";
import { flowRoute, RECORD_LOOKS } from "./shared";

interface Line {
  by?: string;
  status_name?: string;
  count: Exact;
  sum?: Exact;
  against_count?: Exact;
  against_sum?: Exact;
  difference?: Exact;
  agrees?: boolean;
}

function columnsFor(first: Partial<Line> = {}): (Column<Line> | false)[] {
  const amount = (title: string, key: "sum" | "against_sum" | "difference"): Column<Line> | false =>
    key in first && { title, look: "number", cell: (line) => line[key]?.text };
  return [
    "by" in first && { title: t("Group"), cell: (line) => line.by },
    {
      title: t("Status"),
      look: "fill",
      cell: ({ status_name, agrees }) =>
        status_name ? (
          <StatusBadge looks={RECORD_LOOKS} status={status_name} />
        ) : (
          <Badge tone={agrees ? "good" : "bad"}>{agrees ? t("Agrees") : t("Differs")}</Badge>
        ),
    },
    { title: t("Records"), look: "number", cell: (line) => <Count of={line.count} /> },
    "against_count" in first && {
      title: t("Records in the other"),
      look: "number",
      cell: (line) => <Count of={line.against_count} />,
    },
    amount(t("Sum"), "sum"),
    amount(t("Sum in the other"), "against_sum"),
    amount(t("Difference"), "difference"),
  ];
}

function Findings({ lines, differs }: { lines: Line[]; differs: boolean }) {
  const isComparison = lines[0]?.agrees !== undefined;
  const [good, bad] = isComparison
    ? [t("The two flows agree"), t("The two flows differ")]
    : [t("Every record is settled"), t("Some records are not settled yet")];
  return (
    <>
      {lines.length > 0 && <Notice tone={differs ? "warn" : "good"} title={differs ? bad : good} />}
      <Card>
        <Table
          label={t("Reconcile")}
          rows={lines}
          keyOf={(_line, position) => String(position)}
          columns={columnsFor(lines[0])}
          empty={<Empty title={t("No records in that span")} />}
        />
      </Card>
    </>
  );
}

export function Reconcile({ flow }: { flow: FlowRow }) {
  const [work, start] = useTask<Line>();
  const [against, setAgainst] = useState("");
  const others =
    useQuery<FlowRow>(`${tenantRoute(flow.tenant)}/flows`).reply?.items.filter(({ name }) => name !== flow.name) ?? [];
  return (
    <>
      <Card isPadded>
        <p class="muted">
          {t(
            "Counts and exact sums, by status or beside another flow. The fields are those of a record as it was read.",
          )}
        </p>
        <Form action={t("Reconcile")} onSubmit={(fields) => start(`${flowRoute(flow)}/reconcile`, fields)}>
          <div class="grid">
            <Field label={t("Group by")} name="by" placeholder={t("such as {example}", { example: "shop" })} />
            <Field label={t("Add up")} name="sum" placeholder={t("such as {example}", { example: "num * price" })} />
            <SelectField
              label={t("Compare with")}
              name="against"
              options={[["", t("No other flow")], ...others.map(({ name }) => [name, name] as const)]}
              onChange={setAgainst}
            />
            <Field label={t("Time field")} name="time" placeholder={t("when it was first read")} />
            <Field label={t("From")} name="from" type="date" />
            <Field label={t("Up to, but not including")} name="to" type="date" />
            {against && (
              <>
                <Field label={t("Group the other by")} name="against_by" placeholder={t("the same")} />
                <Field label={t("Add up in the other")} name="against_sum" placeholder={t("the same")} />
                <Field label={t("Time field of the other")} name="against_time" placeholder={t("the same")} />
              </>
            )}
          </div>
        </Form>
      </Card>
      <Progress work={work} />
      {work.reply && <Findings lines={work.reply.items} differs={work.reply.attention} />}
    </>
  );
}
