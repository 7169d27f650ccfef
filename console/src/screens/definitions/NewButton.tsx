import { may } from "../../lib/access";
import { links } from "../../lib/router";
import { Button } from "../../ui/Button";

export function NewButton({ kind, children }: { kind: string; children: string }) {
  return may("admin") ? (
    <Button look="primary" icon="plus" href={links.newDefinition(kind)}>
      {children}
    </Button>
  ) : null;
}
