/* One record: what was read, each request that carried it, and what came back. */

import type { ComponentChildren } from "preact";
import { t } from "../../i18n/translate";
import { dig, type Exact, type Json } from "../../lib/json";
import { LIVE, useQuery } from "../../lib/query";
import { here, refine } from "../../lib/router";
import type { FlowRow } from "../../lib/rows";
import { StatusBadge } from "../../ui/Badge";
import { Dialog } from "../../ui/Dialog";
import { Icon, type IconName } from "../../ui/Icon";
import { Facts } from "../../ui/Page";
import { Load, Notice } from "../../ui/States";
import { JsonView, Time } from "../../ui/Values";
import { Remedies } from "./Mending";
import { selectionOf } from "./Records";
import { flowRoute, JOB_LOOKS, RECORD_LOOKS, recordName, type RecordRow } from "./shared";

interface Exchange {
  job: string;
  at: Exact;
  api: string;
}

interface Sending extends Exchange {
  step?: string;
  job_status: string;
  request: Json;
  output?: Json;
  answer?: Json;
  problem?: string;
}

interface StoryRow extends RecordRow {
  story: { read: Exchange | null; sent: Sending[] };
}

interface EventProps {
  icon: IconName;
  title: string;
  exchange?: Exchange | null;
  children: ComponentChildren;
}

function Event({ icon, title, exchange, children }: EventProps) {
  return (
    <li>
      <span class="tile">
        <Icon name={icon} />
      </span>
      <div class="stack">
        <div class="row">
          <h3>{title}</h3>
          {exchange && (
            <>
              <small>
                <Time at={exchange.at} />
              </small>
              <a class="push cut" href={here({ job: exchange.job })} title={exchange.api}>
                {exchange.api}
              </a>
            </>
          )}
        </div>
        {children}
      </div>
    </li>
  );
}

function Delivery({ sending }: { sending: Sending }) {
  const { step, job_status, request, output, answer, problem } = sending;
  const hasAnswer = answer !== undefined && answer !== null;
  return (
    <>
      <Event
        icon="send"
        title={step && step !== "target" ? t("Sent to {step}", { step }) : t("Sent")}
        exchange={sending}
      >
        <JsonView
          title={output === undefined ? t("Request") : t("Mapped output")}
          value={output ?? dig(request, "body") ?? request}
        />
      </Event>
      <Event icon={hasAnswer ? "inbox" : "clock"} title={hasAnswer ? t("Answered") : t("No answer")}>
        {job_status !== "FINISHED" && (
          <p class="row">
            <StatusBadge looks={JOB_LOOKS} status={job_status} />
            {problem}
          </p>
        )}
        {hasAnswer && <JsonView title={t("Answer")} value={answer} />}
      </Event>
    </>
  );
}

function Story({ flow, record }: { flow: FlowRow; record: StoryRow }) {
  const [phrase, tone] = RECORD_LOOKS[record.status_name];
  return (
    <>
      {record.problem && (
        <Notice tone={tone} title={t(phrase)}>
          {record.problem}
        </Notice>
      )}
      <div class="row">
        <Remedies flow={flow} selection={selectionOf([record])} />
      </div>
      <Facts
        facts={[
          ["ID", record.id && <code>{record.id}</code>],
          [t("Document"), record.relation_id && <code>{record.relation_id}</code>],
          [t("Group"), record.group],
          [t("First read"), <Time at={record.created_at} />],
        ]}
      />
      <ol class="timeline">
        <Event icon="download" title={t("Read")} exchange={record.story.read}>
          {record.content === null ? (
            <p class="muted">{t("Its content is no longer kept.")}</p>
          ) : (
            <JsonView title={t("Source record")} value={record.content} />
          )}
        </Event>
        {record.story.sent.map((sending) => (
          <Delivery key={sending.job} sending={sending} />
        ))}
        {!record.story.sent.length && (
          <Event icon="clock" title={record.target_job_id ? t("Its requests are no longer kept") : t("Not sent")}>
            {null}
          </Event>
        )}
      </ol>
    </>
  );
}

export function StoryDrawer({ flow, id }: { flow: FlowRow; id: string }) {
  const loaded = useQuery<StoryRow>(`${flowRoute(flow)}/records`, { id }, LIVE);
  const record = loaded.reply?.items[0];
  return (
    <Dialog
      look="drawer"
      title={record ? recordName(record) : t("Record")}
      aside={record && <StatusBadge looks={RECORD_LOOKS} status={record.status_name} />}
      onClose={() => refine({ record: null })}
    >
      <Load from={loaded}>{() => record && <Story flow={flow} record={record} />}</Load>
    </Dialog>
  );
}
