import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Each folder, and the folders that it may import. */
const LAYERS = {
  cli: ['operations', 'starter', 'worker', 'activities', 'records', 'clients', 'model'],
  operations: ['starter', 'worker', 'activities', 'records', 'clients', 'model'],
  starter: ['activities', 'records', 'clients', 'model'],
  worker: ['activities', 'clients', 'model'],
  activities: ['records', 'clients', 'model'],
  records: ['clients', 'model'],
  clients: ['model'],
  workflows: ['model'],
  model: [],
};
/** Imports that are allowed for their types alone. */
const TYPES_ONLY = { workflows: ['activities'], starter: ['workflows'] };
/** The only packages that the two layers without I/O may import. */
const PURE_PACKAGES = {
  model: 'zod|ipaddr\\.js|es-toolkit/\\w+|fastest-levenshtein',
  workflows: '@temporalio/(workflow|common)',
};

function importRules(layer) {
  const forbidden = [...Object.keys(LAYERS), 'test'].filter(
    (other) => other !== layer && !LAYERS[layer].includes(other),
  );
  const patterns = forbidden.map((other) => ({
    regex: `^(\\.\\./)+${other}/`,
    allowTypeImports: TYPES_ONLY[layer]?.includes(other) ?? false,
    message: `${layer}/ must not import ${other}/: imports run one way.`,
  }));
  if (layer in PURE_PACKAGES) {
    patterns.push({
      regex: `^(?!\\.|(${PURE_PACKAGES[layer]})$)`,
      message: `${layer}/ does no I/O.`,
    });
  }
  return {
    files: [`${layer}/**/*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { 'no-undef': 'off' } },
  {
    files: Object.keys(LAYERS).map((layer) => `${layer}/**/*.ts`),
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  Object.keys(LAYERS).map(importRules),
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
