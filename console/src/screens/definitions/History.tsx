import { useState } from "preact/hooks";
import { t } from "../../i18n/translate";
import { tenantRoute } from "../../lib/access";
import { path } from "../../lib/api";
import { timestamp } from "../../lib/format";
import { useQuery } from "../../lib/query";
import type { DefinitionRow } from "../../lib/rows";
import { Button } from "../../ui/Button";
import { Code } from "../../ui/Code";
import { Load } from "../../ui/States";

interface Props {
  definition: DefinitionRow;
  onRestore?: (text: string) => void;
}

function Versions({ versions, onRestore }: { versions: DefinitionRow[] } & Pick<Props, "onRestore">) {
  const [position, setPosition] = useState(0);
  const [chosen, before] = versions.slice(position);
  if (!chosen) return null;
  return (
    <>
      <div class="row padded">
        <select
          aria-label={t("Version")}
          value={position}
          onChange={(event) => setPosition(Number(event.currentTarget.value))}
        >
          {versions.map(({ version, saved_at }, own) => (
            <option key={version.text} value={own}>
              {t("version {n}", { n: version })} · {timestamp(saved_at.rounded)}
            </option>
          ))}
        </select>
        <small>{before ? t("against version {n}", { n: before.version }) : t("the first")}</small>
        {onRestore && position > 0 && (
          <span class="push">
            <Button icon="retry" onClick={() => onRestore(chosen.source)}>
              {t("Put into the editor")}
            </Button>
          </span>
        )}
      </div>
      <Code
        key={chosen.version.text}
        label={t("version {n}", { n: chosen.version })}
        text={chosen.source}
        original={before?.source}
      />
    </>
  );
}

export function History({ definition: { tenant, kind, name }, onRestore }: Props) {
  const loaded = useQuery<DefinitionRow>(tenantRoute(tenant) + path`/definitions/${name}/versions`, { kind });
  return (
    <Load from={loaded}>
      {(versions) => <Versions key={versions.length} versions={versions} onRestore={onRestore} />}
    </Load>
  );
}
