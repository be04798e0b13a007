import js from "@eslint/js";

export default [
  {ignores: ["**/vendor/"]},
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's names.
      "no-undef": "off",
      "eqeqeq": ["error", "smart"],
      "prefer-const": "error",
      "no-var": "error",
      "no-eval": "error",
      // A game's text must never be read as markup.
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(property => ({property}))],
    },
  },
];
