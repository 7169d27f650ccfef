import { t } from "../i18n/translate";
import { language, theme } from "../lib/preferences";
import { Button } from "../ui/Button";

export function Appearance() {
  const isChinese = language.value === "zh";
  const isDark = theme.value === "dark";
  return (
    <>
      <Button icon="globe" look="quiet" onClick={() => (language.value = isChinese ? "en" : "zh")}>
        <span lang={isChinese ? "en" : "zh-CN"}>{isChinese ? "English" : "中文"}</span>
      </Button>
      <Button
        icon={isDark ? "sun" : "moon"}
        look="quiet"
        label={isDark ? t("Light theme") : t("Dark theme")}
        onClick={() => (theme.value = isDark ? "light" : "dark")}
      />
    </>
  );
}
