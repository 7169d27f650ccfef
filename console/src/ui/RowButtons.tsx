/* The buttons that every list of things has. */

import type { ComponentChildren } from "preact";
import { t } from "../i18n/translate";
import { change } from "../lib/api";
import { Button } from "./Button";
import { prompt } from "./Dialog";
import { toast } from "./Toasts";

export function AddButton({ onClick, children }: { onClick: () => void; children: string }) {
  return (
    <Button look="primary" icon="plus" onClick={onClick}>
      {children}
    </Button>
  );
}

interface DeleteProps {
  name: string;
  route: string;
  /** What follows from it. */
  children: ComponentChildren;
}

export function DeleteButton({ name, route, children }: DeleteProps) {
  const title = t("Delete {name}", { name });
  const run = () => change("DELETE", route).then(() => toast(t("{name} is deleted.", { name })));
  return (
    <Button
      icon="trash"
      look="quiet"
      label={title}
      onClick={() => prompt({ title, action: t("Delete"), isDangerous: true, body: <p>{children}</p>, run })}
    />
  );
}

export function EditButton({ name, onClick }: { name: string; onClick: () => void }) {
  return <Button icon="edit" look="quiet" label={t("Edit {name}", { name })} onClick={onClick} />;
}

interface TagProps {
  /** Who holds it. */
  owner: string;
  /** Deleting this takes it away. With none, that is not offered. */
  route?: string;
  isStrong?: boolean;
  children: string;
}

export function Tag({ owner, route, isStrong, children }: TagProps) {
  const title = t("Take {tag} from {name}", { tag: children, name: owner });
  return (
    <span class={isStrong ? "tag strong" : "tag"}>
      {children}
      {route && (
        <Button
          icon="close"
          look="quiet"
          label={title}
          onClick={() =>
            prompt({ title, action: t("Remove"), isDangerous: true, body: null, run: () => change("DELETE", route) })
          }
        />
      )}
    </span>
  );
}
