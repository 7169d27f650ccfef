import { useState } from "preact/hooks";
import { t, word } from "../../i18n/translate";
import { homeTenant, isLimited, may, tenantRoute } from "../../lib/access";
import { change, path } from "../../lib/api";
import { useQuery } from "../../lib/query";
import { go, links, place } from "../../lib/router";
import type { DefinitionRow } from "../../lib/rows";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { prompt } from "../../ui/Dialog";
import { Page } from "../../ui/Page";
import { Empty, Load, Notice } from "../../ui/States";
import { toast } from "../../ui/Toasts";
import { TenantSelect } from "../admin/TenantField";
import { review } from "./Apply";
import { TestButton } from "./Connections";
import { drafts, setDraft } from "./drafts";
import { SHARED_KINDS, STARTERS } from "./starters";
import { Workbench } from "./Workbench";

/** These leave things on other servers, so they are not simply deleted. */
const PERMANENT_KINDS = ["sync", "plugin", "template"];

function remove({ tenant, kind, name }: DefinitionRow): void {
  prompt({
    title: t("Delete {name}", { name }),
    action: t("Delete"),
    isDangerous: true,
    body: (
      <p>
        {kind === "flow"
          ? t("The flow stops, and its versions are deleted. Its records stay in the store.")
          : t("It stops being used, and its versions are deleted.")}
      </p>
    ),
    run: async () => {
      await change("DELETE", tenantRoute(tenant) + path`/definitions/${name}`, { kind });
      toast(t("{name} is deleted.", { name }));
      go("#/definitions");
    },
  });
}

function Editing({ stored }: { stored: DefinitionRow }) {
  const { kind, name, tenant, source, version } = stored;
  const key = links.definition(stored);
  const draft = drafts.value.get(key);
  const { text, base } = draft ?? { text: source, base: version.rounded };
  const apply = () =>
    review({
      tenant,
      text,
      opened: { kind, name, base },
      onApplied: (applied) => {
        setDraft(key, null);
        go(links.definition(applied));
      },
    });
  const actions = (
    <>
      {kind === "flow" && (
        <Button icon="flow" href={links.flow(stored)}>
          {t("Records")}
        </Button>
      )}
      {(kind === "connection" || kind === "sync") && <TestButton definition={{ ...stored, source: text }} />}
      {may("admin") && (
        <>
          {draft ? (
            <Button onClick={() => setDraft(key, null)}>{t("Discard edits")}</Button>
          ) : (
            !PERMANENT_KINDS.includes(kind) && (
              <Button icon="trash" label={t("Delete")} onClick={() => remove(stored)} />
            )
          )}
          <Button look="primary" disabled={!draft} onClick={apply}>
            {t("Review and apply")}
          </Button>
        </>
      )}
    </>
  );
  return (
    <Page
      title={name}
      parent={[t("Definitions"), "#/definitions"]}
      about={[word(kind), tenant, t("version {n}", { n: version })].filter(Boolean).join(" · ")}
      badge={draft && <Badge tone="warn">{t("Not applied")}</Badge>}
      actions={actions}
    >
      {base !== version.rounded && (
        <Notice tone="warn" title={t("Someone has applied version {n} since you began.", { n: version })}>
          {t("Copy your edits, discard them, and make them again on that version.")}
        </Notice>
      )}
      <Workbench
        kind={kind}
        tenant={tenant}
        stored={stored}
        text={text}
        onChange={(next) => setDraft(key, next === source.replaceAll("\r\n", "\n") ? null : { text: next, base })}
      />
    </Page>
  );
}

export function EditDefinition({ kind, name }: { kind: string; name: string }) {
  const loaded = useQuery<DefinitionRow>(`${tenantRoute(place.value.query.tenant ?? null)}/definitions`, {
    kind,
    name,
  });
  return (
    <Load from={loaded}>
      {([stored]) => (stored ? <Editing stored={stored} /> : <Empty icon="search" title={t("Nothing was found.")} />)}
    </Load>
  );
}

export function NewDefinition({ kind }: { kind: string }) {
  const key = links.newDefinition(kind);
  const [chosen, setChosen] = useState(homeTenant);
  const tenant = SHARED_KINDS.includes(kind) ? null : chosen;
  const text = drafts.value.get(key)?.text ?? STARTERS[kind] ?? `${kind}: `;
  const apply = () =>
    review({
      tenant,
      text,
      onApplied: (applied) => {
        setDraft(key, null);
        go(links.definition(applied));
      },
    });
  const actions = (
    <>
      {tenant && !isLimited.value && <TenantSelect value={tenant} onChange={setChosen} />}
      <Button look="primary" onClick={apply}>
        {t("Review and apply")}
      </Button>
    </>
  );
  return (
    <Page
      title={t("New {kind}", { kind: word(kind) })}
      parent={[t("Definitions"), "#/definitions"]}
      about={t("Its first line gives its name.")}
      actions={actions}
    >
      <Workbench kind={kind} tenant={tenant} text={text} onChange={(next) => setDraft(key, { text: next, base: 0 })} />
    </Page>
  );
}
