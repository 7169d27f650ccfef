import { useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { useQuery, useTask } from "../../lib/query";
import { links } from "../../lib/router";
import { Button } from "../../ui/Button";
import { Choice, Field, Form } from "../../ui/Form";
import { Card, Facts, Page } from "../../ui/Page";
import { Empty, Failure, Load, Notice } from "../../ui/States";
import { NewButton } from "../definitions/NewButton";
import { Provisioning, type StepRow } from "./Provisioning";
import type { PluginRow, TemplateRow } from "./shared";

interface Order {
  name: string;
  id: string;
  template: string;
  /** Those beyond the template's. */
  plugin: string[];
}

interface StepProps {
  order: Order;
  /** Goes on by `steps`, which may be 0 or -1. */
  move: (steps: number, changes?: Partial<Order>) => void;
}

function withRequirements(names: string[], plugins: PluginRow[]): Set<string> {
  const all = new Set(names);
  for (const name of all) plugins.find((plugin) => plugin.name === name)?.requires.forEach((needed) => all.add(needed));
  return all;
}

function Basics({ order, move, templates }: StepProps & { templates: TemplateRow[] }) {
  return (
    <Form
      action={t("Continue")}
      onSubmit={(fields) => move(1, { ...fields, ...(fields.template !== order.template && { plugin: [] }) })}
    >
      <div class="pair">
        <Field
          label={t("Name")}
          name="name"
          defaultValue={order.name}
          required
          pattern="[\p{L}\p{N}_\-]+"
          help={t("Letters, digits, - and _. It cannot be changed later.")}
        />
        <Field
          label={t("Tenant ID")}
          name="id"
          defaultValue={order.id}
          required
          help={t("The value that marks its rows on the master.")}
        />
      </div>
      <fieldset>
        <legend>{t("Template")}</legend>
        {templates.map(({ name, description, plugins }, position) => (
          <Choice
            key={name}
            type="radio"
            name="template"
            value={name}
            defaultChecked={order.template ? name === order.template : position === 0}
            label={name}
            help={[description, plugins.length > 0 && t("Plugins: {names}", { names: plugins.join(", ") })]
              .filter(Boolean)
              .join(" ")}
          />
        ))}
      </fieldset>
    </Form>
  );
}

function Plugins({ order, move, plugins, included }: StepProps & { plugins: PluginRow[]; included: string[] }) {
  const enabled = withRequirements([...included, ...order.plugin], plugins);
  const choice = (plugin: PluginRow) => {
    const others = order.plugin.filter((name) => name !== plugin.name);
    const isNeeded = withRequirements([...included, ...others], plugins).has(plugin.name);
    const rival = plugins.find(
      (other) =>
        enabled.has(other.name) && (other.conflicts.includes(plugin.name) || plugin.conflicts.includes(other.name)),
    );
    const why = included.includes(plugin.name)
      ? t("Comes with the template.")
      : isNeeded
        ? t("Another plugin needs it.")
        : rival && t("Conflicts with {name}.", { name: rival.name });
    return (
      <Choice
        key={plugin.name}
        label={plugin.name}
        help={[plugin.description, why].filter(Boolean).join(" ")}
        checked={enabled.has(plugin.name)}
        disabled={!!why}
        onChange={(event) => move(0, { plugin: event.currentTarget.checked ? [...others, plugin.name] : others })}
      />
    );
  };
  return (
    <Form action={t("Create the tenant")} cancel={t("Back")} onCancel={() => move(-1)} onSubmit={() => move(1)}>
      <Facts
        facts={[
          [t("Name"), order.name],
          [t("Tenant ID"), <code>{order.id}</code>],
          [t("Template"), order.template],
        ]}
      />
      <fieldset>
        <legend>{t("Plugins")}</legend>
        {plugins.map(choice)}
      </fieldset>
    </Form>
  );
}

function Steps({ templates, plugins }: { templates: TemplateRow[]; plugins: PluginRow[] }) {
  const [step, setStep] = useState(0);
  const [order, setOrder] = useState<Order>({ name: "", id: "", template: "", plugin: [] });
  const [work, start] = useTask<StepRow>();
  const create = () => void start("/tenants", order);
  const move: StepProps["move"] = (steps, changes) => {
    setOrder({ ...order, ...changes });
    setStep(step + steps);
    if (step + steps === 2) create();
  };
  const included = templates.find(({ name }) => name === order.template)?.plugins ?? [];
  return (
    <div class="wizard stack">
      <ol class="stepper">
        {[t("Name and template"), t("Plugins"), t("Set up")].map((title, own) => (
          <li key={own} class={own < step ? "passed" : ""} aria-current={own === step ? "step" : undefined}>
            {title}
          </li>
        ))}
      </ol>
      <Card isPadded>
        {step === 0 && <Basics order={order} move={move} templates={templates} />}
        {step === 1 && <Plugins order={order} move={move} plugins={plugins} included={included} />}
        {step === 2 && (
          <>
            <Provisioning work={work} />
            <Failure error={work.error} retry={create} />
            {work.error && (
              <div>
                <Button onClick={() => move(-2)}>{t("Back")}</Button>
              </div>
            )}
            {work.reply && (
              <Notice
                tone="good"
                title={t("{name} is ready.", { name: order.name })}
                action={
                  <Button look="primary" href={links.tenant(order.name)}>
                    {t("Open")}
                  </Button>
                }
              />
            )}
          </>
        )}
      </Card>
    </div>
  );
}

export function Wizard() {
  const plugins = useQuery<PluginRow>("/plugins");
  const noTemplates = (
    <Card>
      <Empty
        icon="plugin"
        title={t("No templates")}
        action={<NewButton kind="template">{t("New template")}</NewButton>}
      >
        {t("A template names the master, the server for tenants' databases, and the plugins that each starts with.")}
      </Empty>
    </Card>
  );
  return (
    <Page title={t("Add a tenant")} parent={[t("Tenants"), "#/tenants"]}>
      <Load from={useQuery<TemplateRow>("/templates")}>
        {(templates) =>
          templates.length ? (
            <Load from={plugins}>{(rows) => <Steps templates={templates} plugins={rows} />}</Load>
          ) : (
            noTemplates
          )
        }
      </Load>
    </Page>
  );
}
