import { t } from "../../i18n/translate";
import type { Exact } from "../../lib/json";
import { LIVE, useQuery } from "../../lib/query";
import { links } from "../../lib/router";
import type { FlowRow, RecordStatus } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Card } from "../../ui/Page";
import { Empty, Load } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Count } from "../../ui/Values";
import { Remedies } from "./Mending";
import { selectionOfAll } from "./Records";
import { flowRoute, RECORD_LOOKS } from "./shared";

interface Cause {
  count: Exact;
  status_name: RecordStatus;
  /** The problem, with the words that vary left out. */
  cause: string;
  problem: string;
  example: string;
}

const filterOf = (cause: Cause) => ({ status: cause.status_name, cause: cause.cause });

export function Causes({ flow }: { flow: FlowRow }) {
  return (
    <Card>
      <Load
        from={useQuery<Cause>(
          `${flowRoute(flow)}/records`,
          { by_error: true, status: "ERROR,UNKNOWN,CHANGED", limit: 1000 },
          LIVE,
        )}
      >
        {(causes) => (
          <Table
            label={t("Errors by cause")}
            rows={causes}
            keyOf={(cause) => cause.status_name + cause.problem}
            columns={[
              { title: t("Records"), look: "number", cell: (cause) => <Count of={cause.count} /> },
              { title: t("Status"), cell: (cause) => <StatusBadge looks={RECORD_LOOKS} status={cause.status_name} /> },
              {
                title: t("Cause"),
                look: "prose",
                cell: (cause) => <a href={links.flow(flow, "records", filterOf(cause))}>{cause.problem}</a>,
              },
              { title: t("Example"), look: "mono", cell: (cause) => cause.example },
              {
                title: t("Actions"),
                look: "actions",
                cell: (cause) => (
                  <Remedies flow={flow} selection={selectionOfAll(filterOf(cause), cause.count.rounded)} />
                ),
              },
            ]}
            empty={
              <Empty icon="good" title={t("No record has a problem")}>
                {t("Failures are grouped here by cause, so that each is mended once.")}
              </Empty>
            }
          />
        )}
      </Load>
    </Card>
  );
}
