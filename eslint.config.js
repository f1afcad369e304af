import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv/", "build/", "**/model.mjs"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      // Users' names must stay text.
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["targets/**"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["bncompile/views/page/**", "examples/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.nodeBuiltin } },
];
