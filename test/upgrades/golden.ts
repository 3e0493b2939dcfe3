// What each release has left in users' Temporal and Kubernetes: one folder a release, never edited.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestCluster } from '../support/world/index.js';

export const GOLDEN = fileURLToPath(new URL('golden', import.meta.url));

export const ADD_ON = 'bgp.example.com/peering';
/** The cluster of the blocked record. */
export const BLOCKED = { workers: [{ finalizers: [ADD_ON] }], isolated: true };

/** The files of every release whose names end so. */
export function golden(ending: string): { name: string; content: any }[] {
  return readdirSync(GOLDEN, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(ending))
    .sort()
    .map((name) => ({ name, content: JSON.parse(readFileSync(join(GOLDEN, name), 'utf8')) }));
}

/** By role, what differs between two builds of one cluster. */
export function castOf({ project, objects, owned }: TestCluster): Record<string, string> {
  const ports = owned.filter(({ kind }) => kind === 'port');
  return Object.fromEntries([
    ['project', project.api.projectId],
    ...objects.map(({ kind, metadata }) => [`${kind} ${metadata.name}`, metadata.uid]),
    ...owned.map(({ kind, name, id }) => [`${kind} ${name}`, id]),
    ...ports.map(({ name, address }) => [`address ${name}`, address]),
  ]);
}

/** Turns what was written about one build of a cluster into the same about another. */
export function recast(text: string, from: Record<string, string>, to: Record<string, string>) {
  const swaps = new Map(Object.entries(from).map(([role, value]) => [value, to[role]]));
  const pattern = [...swaps.keys()].map((value) => `\\b${value.replaceAll('.', '\\.')}\\b`);
  return text.replace(new RegExp(pattern.join('|'), 'g'), (value) => swaps.get(value)!);
}
