// The file that `orphans -o json` writes, an operator reviews, and `start --from` reads.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../../clients/yaml.js';
import { UsageError } from '../../model/util/errors.js';
import type { Evidence } from './search.js';

const planSchema = z.object({
  cloud: z.string(),
  project: z.string(),
  allProjects: z.boolean().optional(),
  contexts: z.array(z.string()).min(1),
  madeBefore: z.iso.datetime(),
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

export function readPlan(path: string): ReviewedPlan {
  try {
    return planSchema.parse(parse(decodeText(readFileSync(path)), { logLevel: 'error' }));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const fault = issue
      ? `${issue.path.join('.') || 'its content'} is wrong`
      : ((error as NodeJS.ErrnoException).code ?? 'unreadable');
    throw new UsageError(
      `Cannot use the plan ${path} (${fault}). Make one with \`capo-teardown orphans --os-cloud NAME -o json\`.`,
    );
  }
}

/** The IDs that may go. One that a policy keeps is among them only if `--delete` names it. */
export const deletableIn = ({ resources }: ReviewedItem, approved: string[] = []): string[] =>
  resources
    .filter(
      ({ id, verdict }) => verdict === 'owned' || verdict === 'unproven' || approved.includes(id),
    )
    .map(({ id }) => id);

export const evidenceNotes = ({ dead, alive }: Evidence): string[] => [
  ...dead.map((sign) => `It may be dead: ${sign}.`),
  ...alive.map((sign) => `It may be alive: ${sign}.`),
];
