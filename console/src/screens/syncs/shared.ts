import { t } from "../../i18n/translate";
import { path } from "../../lib/api";
import type { InstanceRow } from "../../lib/rows";
import type { Looks } from "../../ui/Badge";
import type { Options } from "../../ui/Form";

export const INSTANCE_LOOKS: Looks = {
  failing: ["Failing", "bad"],
  "needs attention": ["Needs attention", "warn"],
  "needs load": ["Loading", "busy"],
  behind: ["Catching up", "busy"],
  current: ["Current", "good"],
};

export const PUBLISHER_LOOKS: Looks = {
  running: ["Publishing", "good"],
  stopped: ["Stopped", "warn"],
  "not set up": ["Not set up", "plain"],
};

export function syncRoute(name: string): string {
  return path`/syncs/${name}`;
}

export function instanceOptions(instances: InstanceRow[]): Options {
  return [["", t("All instances")], ...instances.map(({ instance }) => [instance, instance] as const)];
}
