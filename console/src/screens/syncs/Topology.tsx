/* The master, and a line to each tenant that says how far behind it is. */

import { t } from "../../i18n/translate";
import { count, duration, total } from "../../lib/format";
import { links } from "../../lib/router";
import { type InstanceRow, isInstance, isPublisher, type SyncRow } from "../../lib/rows";
import { Badge, StatusBadge } from "../../ui/Badge";
import { Icon } from "../../ui/Icon";
import { INSTANCE_LOOKS, PUBLISHER_LOOKS } from "./shared";

const MOST_DRAWN = 6;
const WORST_FIRST = Object.keys(INSTANCE_LOOKS);

function worstOf(instances: InstanceRow[]): InstanceRow[] {
  const worst = instances
    .toSorted(
      (a, b) =>
        WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state) || b.lag_seconds.rounded - a.lag_seconds.rounded,
    )
    .slice(0, MOST_DRAWN);
  // In their own order, so that they do not trade places at each refresh.
  return instances.filter((instance) => worst.includes(instance));
}

function Branch({ row }: { row: InstanceRow }) {
  const parked = total([row.waiting, row.dead, row.held]);
  return (
    <li class={INSTANCE_LOOKS[row.state]?.[1]}>
      <span class="wire">
        <span>
          {row.lag_events.rounded
            ? t("{n} event, {time} behind|{n} events, {time} behind", {
                n: count(row.lag_events),
                time: duration(row.lag_seconds),
              })
            : t("no lag")}
        </span>
      </span>
      <a
        class="node"
        href={links.sync(row.name, parked ? "parked" : "instances", { instance: parked ? row.instance : null })}
        title={row.error ?? undefined}
      >
        <span class="tile">
          <Icon name="tenant" />
        </span>
        <div>
          <strong>{row.instance}</strong>
          <small>
            {parked ? t("{n} row parked|{n} rows parked", { n: count(parked) }) : t("tenant {id}", { id: row.tenant })}
          </small>
        </div>
        <StatusBadge looks={INSTANCE_LOOKS} status={row.state} />
      </a>
    </li>
  );
}

export function Topology({ rows }: { rows: SyncRow[] }) {
  const master = rows.find(isPublisher);
  const instances = rows.filter(isInstance);
  return (
    <figure class="topology" aria-label={t("The master and its tenants")}>
      <div class="node" title={master?.error ?? undefined}>
        <span class="tile">
          <Icon name="database" />
        </span>
        <div>
          <strong>{t("Master")}</strong>
          <small>{master?.outbox_events && t("{n} in the outbox", { n: count(master.outbox_events) })}</small>
        </div>
        {master?.error ? (
          <Badge tone="bad">{t("Failing")}</Badge>
        ) : (
          master?.publisher && <StatusBadge looks={PUBLISHER_LOOKS} status={master.publisher} />
        )}
      </div>
      {instances.length > 0 && (
        <ul>
          {worstOf(instances).map((row) => (
            <Branch key={row.instance} row={row} />
          ))}
        </ul>
      )}
      {instances.length > MOST_DRAWN && (
        <figcaption>{t("The {n} that are worst off, of {all}", { n: MOST_DRAWN, all: instances.length })}</figcaption>
      )}
    </figure>
  );
}
