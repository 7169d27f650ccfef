import { t } from "../../i18n/translate";
import { may, tenantRoute } from "../../lib/access";
import { change } from "../../lib/api";
import { dig, plainText } from "../../lib/json";
import { LIVE, useQuery } from "../../lib/query";
import { links, place } from "../../lib/router";
import type { DefinitionRow, FlowRow } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { Page, Tabs } from "../../ui/Page";
import { Load, Notice } from "../../ui/States";
import { toast } from "../../ui/Toasts";
import { HealthBadge } from "../overview/Health";
import { Trends } from "../overview/Trends";
import { Causes } from "./Causes";
import { JobDrawer, Jobs } from "./Jobs";
import { Logs } from "./Logs";
import { Reconcile } from "./Reconcile";
import { Records } from "./Records";
import { flowRoute } from "./shared";
import { Stages } from "./Stages";
import { StoryDrawer } from "./Story";

function Controls({ flow }: { flow: FlowRow }) {
  const order = (action: string, done: string) => () =>
    change("POST", `${flowRoute(flow)}/${action}`).then(() => toast(done));
  return (
    <>
      <Button icon="code" href={links.definition(flow)}>
        {t("Definition")}
      </Button>
      {may("operator") &&
        (flow.paused ? (
          <Button icon="play" onClick={order("resume", t("The schedule is on again."))}>
            {t("Resume")}
          </Button>
        ) : (
          <Button icon="pause" onClick={order("pause", t("The schedule is paused."))}>
            {t("Pause")}
          </Button>
        ))}
      {may("operator") && (
        <Button icon="send" look="primary" onClick={order("trigger", t("A run was asked for."))}>
          {t("Run now")}
        </Button>
      )}
    </>
  );
}

function Section({ flow, tab }: { flow: FlowRow; tab: string }) {
  if (tab === "causes") return <Causes flow={flow} />;
  if (tab === "source" || tab === "target") return <Jobs key={tab} flow={flow} kind={tab} />;
  if (tab === "logs") return <Logs flow={flow} />;
  if (tab === "reconcile") return <Reconcile flow={flow} />;
  if (tab === "trends") return <Trends kind="flow" title={t("Trends")} tenant={flow.tenant} name={flow.name} />;
  return <Records flow={flow} />;
}

function Details({ flow, definition, tab }: { flow: FlowRow; definition?: DefinitionRow; tab: string }) {
  const { record, job } = place.value.query;
  const problem = flow.error ?? flow.last_run?.problem;
  return (
    <>
      {problem && (
        <Notice tone="bad" title={flow.error ? t("The flow cannot run") : t("The last run failed")}>
          {problem}
        </Notice>
      )}
      <Stages flow={flow} tree={definition?.tree} />
      <Tabs
        current={tab}
        href={(name) => links.flow(flow, name)}
        tabs={[
          ["records", t("Records")],
          ["causes", t("Errors by cause"), flow.counts?.ERROR.rounded],
          ["source", t("Source jobs")],
          ["target", t("Target jobs")],
          ["logs", t("Logs")],
          ["reconcile", t("Reconcile")],
          ["trends", t("Trends")],
        ]}
      />
      <Section flow={flow} tab={tab} />
      {job ? <JobDrawer flow={flow} id={job} /> : record && <StoryDrawer flow={flow} id={record} />}
    </>
  );
}

export function Flow({ tenant, name, tab = "records" }: { tenant: string; name: string; tab?: string }) {
  const status = useQuery<FlowRow>(flowRoute({ tenant, name }), {}, LIVE);
  const definition = useQuery<DefinitionRow>(`${tenantRoute(tenant)}/definitions`, { kind: "flow", name }).reply
    ?.items[0];
  const flow = status.reply?.items[0];
  const schedule = plainText(dig(definition?.tree, "schedule"));
  const about = [
    tenant,
    flow?.version && t("version {n}", { n: flow.version }),
    schedule && t("schedule {schedule}", { schedule }),
    plainText(dig(definition?.tree, "description")),
  ];
  return (
    <Page
      title={name}
      parent={[t("Flows"), "#/flows"]}
      about={about.filter(Boolean).join(" · ")}
      badge={flow && <HealthBadge rows={[flow]} />}
      actions={flow && <Controls flow={flow} />}
    >
      <Load from={status}>{() => flow && <Details flow={flow} definition={definition} tab={tab} />}</Load>
    </Page>
  );
}
