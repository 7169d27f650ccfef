/* The organisation tree. Arrow keys walk and fold it, and a department can be dragged onto another. */

import { useState } from "preact/hooks";
import { t } from "../../../i18n/translate";
import { Icon } from "../../../ui/Icon";
import { Count } from "../../../ui/Values";
import type { Department } from "./shared";

interface Props {
  /** Parents come first, each followed by its descendants. */
  departments: Department[];
  chosen?: Department;
  onChoose: (department: Department) => void;
  onMove?: (moved: Department, parent: Department) => void;
}

/** A department and all beneath it. */
export function subtreeOf(top: Department, departments: Department[]): Set<string> {
  const codes = new Set([top.code]);
  for (const { code, parent } of departments) if (parent && codes.has(parent)) codes.add(code);
  return codes;
}

export function Tree({ departments, chosen, onChoose, onMove }: Props) {
  const [folded, setFolded] = useState<string[]>([]);
  const [drag, setDrag] = useState<{ moved: Department; barred: Set<string>; over?: string }>();
  const parents = new Set(departments.map(({ parent }) => parent));
  const hidden = new Set<string>();
  for (const { code, parent } of departments)
    if (parent && (hidden.has(parent) || folded.includes(parent))) hidden.add(code);
  const shown = departments.filter(({ code }) => !hidden.has(code));
  const current = shown.find(({ code }) => code === chosen?.code) ?? shown[0];
  const toggle = (code: string) =>
    setFolded(folded.includes(code) ? folded.filter((other) => other !== code) : [...folded, code]);

  const steer = (event: KeyboardEvent, department: Department, position: number) => {
    const isOpen = parents.has(department.code) && !folded.includes(department.code);
    const parent = shown.findIndex(({ code }) => code === department.parent);
    const next = {
      ArrowDown: position + 1,
      ArrowUp: position - 1,
      ArrowRight: position + 1,
      ArrowLeft: parent,
      Home: 0,
      End: shown.length - 1,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (event.key === (isOpen ? "ArrowLeft" : "ArrowRight"))
      return parents.has(department.code) && toggle(department.code);
    ((event.currentTarget as Element).parentElement?.children[next] as HTMLElement | undefined)?.focus();
    if (shown[next]) onChoose(shown[next]);
  };
  const hover = (event: DragEvent, { code }: Department) => {
    if (!drag || drag.barred.has(code) || drag.moved.parent === code) return;
    event.preventDefault();
    if (drag.over !== code) setDrag({ ...drag, over: code });
  };

  return (
    <ul class="tree" role="tree" aria-label={t("Organisation")}>
      {shown.map((department, position) => {
        const { code, name, depth, members } = department;
        return (
          <li
            key={code}
            role="treeitem"
            class={drag?.over === code ? "entry target" : "entry"}
            style={{ paddingLeft: `${6 + 18 * depth.rounded}px` }}
            aria-label={name}
            aria-level={depth.rounded + 1}
            aria-selected={code === chosen?.code}
            aria-expanded={parents.has(code) ? !folded.includes(code) : undefined}
            tabIndex={department === current ? 0 : -1}
            draggable={!!onMove}
            onClick={() => onChoose(department)}
            onKeyDown={(event) => steer(event, department, position)}
            onDragStart={() => setDrag({ moved: department, barred: subtreeOf(department, departments) })}
            onDragOver={(event) => hover(event, department)}
            onDrop={() => drag && onMove?.(drag.moved, department)}
            onDragEnd={() => setDrag(undefined)}
          >
            <span class="twist" onClick={() => toggle(code)}>
              {parents.has(code) && <Icon name="right" />}
            </span>
            <span class="cut">{name}</span>
            <small>
              <Count of={members} />
            </small>
          </li>
        );
      })}
    </ul>
  );
}
