import { readFileSync, writeFileSync } from 'node:fs';

/**
 * Compares text with test/cli/golden/NAME.golden. After a change that is meant, run
 * `UPDATE_GOLDEN=1 npm test -- test/cli`, and review the diff.
 */
export function expectGolden(name: string, text: string) {
  const file = new URL(`../cli/golden/${name}.golden`, import.meta.url);
  if (process.env.UPDATE_GOLDEN && !process.env.CI) writeFileSync(file, text);
  expect(text).toBe(readFileSync(file, 'utf8'));
}

/** Blanks what differs from run to run, and keeps its length so that columns still line up. */
export const steady = (text: string) =>
  text
    .replace(/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b|\b[\da-f]{32}\b/g, (id) =>
      id.replace(/\w/g, 'x'),
    )
    .replace(/\/\S+\/settings\.yaml/g, 'settings.yaml')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => time.replace(/\d/g, '0'))
    .replace(/(?<=-)[\da-f]{6}(?![\da-z])/g, 'xxxxxx');
