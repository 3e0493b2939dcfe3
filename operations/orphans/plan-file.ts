// The file that `orphans -o json` writes, an operator reviews, and `start --from` reads.
import { readFileSync } from 'node:fs';
import { parse, YAMLParseError } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../../clients/yaml.js';
import { UsageError } from '../../model/util/errors.js';
import { readMarked, type Marked } from './csv.js';
import type { Evidence } from './search.js';

const planSchema = z.object({
  cloud: z.string(),
  project: z.string(),
  allProjects: z.boolean().optional(),
  contexts: z.array(z.string()).min(1),
  // PyYAML writes a space for the T.
  madeBefore: z
    .string()
    .transform((time) => time.replace(' ', 'T'))
    .pipe(z.iso.datetime({ offset: true })),
  items: z.array(
    z.object({
      scope: z.literal('orphans'),
      cluster: z.string().min(1),
      uid: z.uuid(),
      // Where these two are absent, those of the whole plan count.
      cloud: z.string().optional(),
      project: z.string().nullish(),
      declaredDead: z.boolean().optional(),
      resources: z.array(z.object({ id: z.string(), verdict: z.string() })),
    }),
  ),
});

export type ReviewedPlan = z.infer<typeof planSchema>;
export type ReviewedItem = ReviewedPlan['items'][number];

function whyUnusable(error: unknown): string {
  if (error instanceof UsageError) return error.message;
  const [issue] = error instanceof z.ZodError ? error.issues : [];
  if (issue?.path.length) return `${issue.path.join('.')} is missing or wrong`;
  const line = error instanceof YAMLParseError && error.linePos?.[0].line;
  const why = line ? `line ${line} is not valid JSON or YAML, and` : 'it is no plan, and';
  return error instanceof YAMLParseError || issue
    ? `${why} there are no columns delete and id`
    : ((error as NodeJS.ErrnoException).code ?? 'unreadable');
}

export function readPlan(path: string): ReviewedPlan | Marked {
  try {
    const text = decodeText(readFileSync(path));
    return readMarked(text) ?? planSchema.parse(parse(text, { logLevel: 'error' }));
  } catch (error) {
    throw new UsageError(
      `Cannot use ${path}: ${whyUnusable(error)}. Such a file is made by \`capo-teardown orphans\`, with -o csv or -o json.`,
    );
  }
}

/** The IDs that are judged again. One that a policy keeps is among them only if a decision names it. */
export const deletableIn = ({ resources }: ReviewedItem, named = new Set<string>()): string[] =>
  resources
    .filter(({ id, verdict }) => verdict === 'owned' || verdict === 'unproven' || named.has(id))
    .map(({ id }) => id);

export const evidenceNotes = ({ dead, alive }: Evidence): string[] => [
  ...dead.map((sign) => `It may be dead: ${sign}.`),
  ...alive.map((sign) => `It may be alive: ${sign}.`),
];
