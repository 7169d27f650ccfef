/* The editor's colours are the console's variables, which reach into its shadow root. */

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const surface = { background: "var(--surface)", color: "var(--text)", border: "1px solid var(--line)" };

export const theme = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "12.5px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
    ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
    ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none" },
    ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 14px" },
    ".cm-activeLine": { background: "none" },
    "&.cm-focused .cm-activeLine": { background: "var(--hover)" },
    ".cm-tooltip": { ...surface, borderRadius: "6px", boxShadow: "var(--lifted)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-soft)", color: "var(--accent)" },
    ".cm-tooltip.cm-completionInfo": { padding: "6px 10px", width: "260px" },
    ".cm-panels": surface,
    ".cm-textfield, .cm-button": { ...surface, borderRadius: "4px", fontSize: "12px" },
    ".cm-fault": { background: "var(--bad-soft) !important", boxShadow: "inset 2px 0 var(--bad-mark)" },
    "&.cm-editor .cm-changedLine, &.cm-editor .cm-inlineChangedLine": { background: "var(--good-soft)" },
    "&.cm-editor .cm-deletedChunk": { background: "var(--bad-soft)" },
    ".cm-collapsedLines": { background: "var(--hover)", color: "var(--muted)" },
    ".cm-complaint": {
      padding: "4px 10px 6px",
      font: "12.5px/1.5 var(--sans)",
      color: "var(--bad)",
      whiteSpace: "pre-wrap",
    },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: "var(--code-key)" },
      { tag: tags.string, color: "var(--code-string)" },
      { tag: [tags.comment, tags.meta], color: "var(--muted)" },
      { tag: [tags.separator, tags.punctuation, tags.bracket], color: "var(--faint)" },
    ]),
  ),
];
