import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  // A function body, which may return at its top level.
  { files: ["bench/node_red_page.js"], languageOptions: { sourceType: "commonjs" } },
];
