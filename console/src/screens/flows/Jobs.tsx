import { t } from "../../i18n/translate";
import { count } from "../../lib/format";
import type { Exact, Json } from "../../lib/json";
import { LIVE, usePages, useQuery } from "../../lib/query";
import { here, place, refine } from "../../lib/router";
import type { FlowRow } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Dialog } from "../../ui/Dialog";
import { ExportButtons, SearchBox, SelectFilter } from "../../ui/Filters";
import { Card, Facts } from "../../ui/Page";
import { Empty, Load, Notice } from "../../ui/States";
import { Pager, Table } from "../../ui/Table";
import { Count, Duration, JsonView, Time } from "../../ui/Values";
import { Remedies } from "./Mending";
import { flowRoute, JOB_LOOKS, statusOptions } from "./shared";

interface Job {
  _id: string;
  kind: "source" | "target";
  status_name: string;
  api: string;
  params: Json;
  history: { handle_at: Exact; response: Json }[];
  result: Json;
  created_at: Exact;
  active_time: Exact;
  retries: Exact;
  records?: Exact;
  problem?: string;
}

export function Jobs({ flow, kind }: { flow: FlowRow; kind: Job["kind"] }) {
  const { status, search } = place.value.query;
  const [route, query] = [`${flowRoute(flow)}/jobs`, { kind, status, search }];
  const pages = usePages<Job>(route, { ...query, newest: true, limit: 20 }, LIVE);
  return (
    <Card
      tools={
        <>
          <SearchBox label={t("Search requests and replies")} />
          <SelectFilter name="status" label={t("Status")} options={statusOptions(JOB_LOOKS)} />
          <ExportButtons route={route} query={query} />
        </>
      }
    >
      <Load from={pages}>
        {(jobs) => (
          <Table
            label={kind === "source" ? t("Source jobs") : t("Target jobs")}
            rows={jobs}
            keyOf={(job) => job._id}
            columns={[
              {
                title: t("Started"),
                cell: (job) => (
                  <a href={here({ job: job._id })}>
                    <Time at={job.created_at} />
                  </a>
                ),
              },
              { title: t("Status"), cell: (job) => <StatusBadge looks={JOB_LOOKS} status={job.status_name} /> },
              { title: t("Request"), look: "fill", cell: (job) => job.problem ?? <code class="muted">{job.api}</code> },
              { title: t("Records"), look: "number", cell: (job) => <Count of={job.records} /> },
              { title: t("Retries"), look: "number", cell: (job) => <Count of={job.retries} tone="warn" /> },
              { title: t("Took"), look: "number", cell: (job) => <Duration seconds={job.active_time} /> },
            ]}
            empty={
              <Empty title={t("No jobs")}>
                {t("Each request to the source or the target is kept as a job, with its reply.")}
              </Empty>
            }
          />
        )}
      </Load>
      <Pager pages={pages} />
    </Card>
  );
}

function JobDetails({ flow, job }: { flow: FlowRow; job: Job }) {
  return (
    <>
      {job.problem && <Notice tone={job.status_name === "FAILED" ? "bad" : "warn"} title={job.problem} />}
      {job.status_name === "UNKNOWN" && (
        <div class="row">
          <Remedies
            flow={flow}
            selection={{
              parameters: { job: job._id },
              statuses: ["UNKNOWN"],
              description: <strong>{t("The records of this job")}</strong>,
            }}
          />
        </div>
      )}
      <Facts
        facts={[
          [t("Started"), <Time at={job.created_at} />],
          [t("Took"), <Duration seconds={job.active_time} />],
          [t("Records"), job.records && count(job.records)],
          ["ID", <code>{job._id}</code>],
          [t("Address"), <code>{job.api}</code>],
        ]}
      />
      <JsonView title={t("Request")} value={job.params} />
      {job.history.map(({ response }, position) => (
        <JsonView
          key={position}
          title={job.history.length > 1 ? t("Reply to try {n}", { n: position + 1 }) : t("Reply")}
          value={response}
        />
      ))}
      <JsonView title={t("Result")} value={job.result} />
    </>
  );
}

export function JobDrawer({ flow, id }: { flow: FlowRow; id: string }) {
  const loaded = useQuery<Job>(`${flowRoute(flow)}/jobs`, { id });
  const job = loaded.reply?.items[0];
  return (
    <Dialog
      look="drawer"
      title={job?.kind === "source" ? t("Source job") : job ? t("Target job") : t("Job")}
      aside={job && <StatusBadge looks={JOB_LOOKS} status={job.status_name} />}
      onClose={() => refine({ job: null })}
    >
      <Load from={loaded}>{() => job && <JobDetails flow={flow} job={job} />}</Load>
    </Dialog>
  );
}
