/* CodeMirror for YAML. It is a file of its own, loaded when first needed, so it shares no module
 * with the rest of the console. */

import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching } from "@codemirror/language";
import { unifiedMergeView } from "@codemirror/merge";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { complete, type Schema } from "./completion";
import { type Fault, faultMarks, showFault } from "./fault";
import { theme } from "./theme";

export interface EditorOptions {
  label: string;
  text: string;
  /** Shows how `text` differs from this. */
  original?: string;
  schema: () => Schema | undefined;
  /** With none, the text cannot be edited. */
  onChange?: (text: string) => void;
}

export interface Editor {
  setText(text: string): void;
  setFault(fault?: Fault): void;
  destroy(): void;
}

/** Left to do this itself, Chromium would add an inline style, which the policy refuses. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  const { state } = view;
  if (inputType !== "insertText" || !data || state.readOnly || state.selection.main.empty) return false;
  view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

export function createEditor(host: HTMLElement, { label, text, original, schema, onChange }: EditorOptions): Editor {
  // In a shadow root CodeMirror adds no <style>, which the content security policy would refuse.
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const view = new EditorView({
    doc: text,
    parent: root,
    root,
    extensions: [
      yaml(),
      theme,
      faultMarks,
      lineNumbers(),
      history(),
      bracketMatching(),
      highlightActiveLine(),
      highlightSpecialChars(),
      EditorView.lineWrapping,
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorState.readOnly.of(!onChange),
      autocompletion({ icons: false, override: [(context) => complete(schema() ?? {}, context)] }),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
        ...searchKeymap,
      ]),
      EditorView.updateListener.of((update) => update.docChanged && onChange?.(update.state.doc.toString())),
      original === undefined
        ? []
        : unifiedMergeView({ original, mergeControls: false, gutter: false, highlightChanges: false }),
    ],
  });
  return {
    setText(next) {
      if (!view.state.toText(next).eq(view.state.doc))
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: next } });
    },
    setFault: (fault) => view.dispatch({ effects: showFault.of(fault) }),
    destroy: () => view.destroy(),
  };
}
