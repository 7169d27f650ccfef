import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  // A function body, which may return at its top level.
  { files: ["bench/node_red_page.js"], languageOptions: { sourceType: "commonjs" } },
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["console/**/*.{ts,tsx}"] })),
  {
    files: ["console/**/*.{ts,tsx}"],
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: "Users' text stays text.",
        },
        {
          selector: "CallExpression[callee.property.name='json']",
          message: "That rounds long numbers: use parseJson.",
        },
      ],
    },
  },
];
