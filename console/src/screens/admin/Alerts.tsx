import { t, word } from "../../i18n/translate";
import { dig, plainText } from "../../lib/json";
import type { DefinitionRow } from "../../lib/rows";
import { Page } from "../../ui/Page";
import { Empty } from "../../ui/States";
import { DefinitionList } from "../definitions/Definitions";
import { NewButton } from "../definitions/NewButton";

const listed = ({ tree }: DefinitionRow, key: string) => [dig(tree, key) ?? []].flat().map(plainText);

export function Alerts() {
  return (
    <Page
      title={t("Alerts")}
      about={t("Who is told when something goes wrong, and when it is mended.")}
      actions={<NewButton kind="alert">{t("New alert")}</NewButton>}
    >
      <DefinitionList
        label={t("Alerts")}
        kind="alert"
        columns={[
          { title: t("When"), look: "fill", cell: (row) => listed(row, "when").map(word).join(", ") },
          { title: t("Sent through"), cell: (row) => listed(row, "to").join(", ") },
        ]}
        empty={
          <Empty icon="bell" title={t("No alerts")}>
            {t("An alert goes to a webhook, DingTalk, Feishu, WeCom or e-mail.")}
          </Empty>
        }
      />
    </Page>
  );
}
