/* Marks the line that the server refused, with its message beneath. */

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

export interface Fault {
  line: number;
  message: string;
}

class Complaint extends WidgetType {
  constructor(readonly message: string) {
    super();
  }

  toDOM(): HTMLElement {
    return Object.assign(document.createElement("div"), {
      className: "cm-fault cm-complaint",
      textContent: this.message,
    });
  }
}

export const showFault = StateEffect.define<Fault | undefined>();

export const faultMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const effect = effects.find((each) => each.is(showFault)) as StateEffect<Fault | undefined> | undefined;
    if (!effect) return marks.map(changes);
    if (!effect.value) return Decoration.none;
    const line = newDoc.line(Math.min(Math.max(effect.value.line, 1), newDoc.lines));
    return Decoration.set([
      Decoration.line({ class: "cm-fault" }).range(line.from),
      Decoration.widget({ widget: new Complaint(effect.value.message), block: true, side: 1 }).range(line.to),
    ]);
  },
  provide: (field) => EditorView.decorations.from(field),
});
