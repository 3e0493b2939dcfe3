// The API server would need a quarter of an hour to create a large fleet. So one member is created
// there, and copied in etcd.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { chunk } from 'es-toolkit/array';
import { memoize } from 'es-toolkit/function';
import { range } from 'es-toolkit/math';
import type { Bed } from './bed.js';

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/g;
/** In a record's labels. */
const SECONDS = /(?<=capo-teardown\.io\/(started|ended)..)\d{10}/gs;
const A_DAY = 86_400;
/** etcd takes at most 128 operations and 1.5 MB in one transaction. */
const PUTS_AT_ONCE = 40;

type Entry = { key: string; value: string };

/** All have one length, since most kinds are stored as protobuf. */
export const numbered = (prefix: string, index: number) =>
  `${prefix}-${String(index).padStart(5, '0')}`;

async function call({ etcdUrl }: Bed, method: string, body: object) {
  const request = { method: 'POST', body: JSON.stringify(body) };
  const response = await fetch(`${etcdUrl}/v3/kv/${method}`, request);
  const answer: any = await response.json();
  assert(response.ok, answer.error);
  return answer;
}

const backdated = (text: string, days: number) =>
  text
    .replace(SECONDS, (seconds) => String(Number(seconds) - days * A_DAY))
    .replace(TIME, (time) =>
      new Date(Date.parse(`${time}Z`) - days * A_DAY * 1000).toISOString().slice(0, 19),
    );

/** All objects that name the namespace `PREFIX-00000`. It can be read only while etcd holds little. */
export async function originalIn(bed: Bed, prefix: string) {
  const all = { key: btoa('/registry/'), range_end: btoa('/registry0') };
  const stored = ((await call(bed, 'range', all)).kvs as Entry[]).filter(
    ({ key, value }) =>
      !atob(key).startsWith('/registry/events/') && atob(value).includes(numbered(prefix, 0)),
  );
  return { prefix, stored };
}

/** Returns, for each copy, the function that gives its own UUID for one of the original's. */
export async function copyInEtcd(
  bed: Bed,
  { prefix, stored }: Awaited<ReturnType<typeof originalIn>>,
  amount: number,
  daysOld: (index: number) => number,
) {
  const newIds = range(1, amount).map(() => memoize<(id: string) => string>(() => randomUUID()));
  const copies = newIds.flatMap((newId, n) => stored.map((entry) => ({ ...entry, newId, n })));
  for (const some of chunk(copies, PUTS_AT_ONCE)) {
    const success = some.map(({ key, value, newId, n }) => {
      const renamed = (text: string) =>
        atob(text)
          .replaceAll(numbered(prefix, 0), numbered(prefix, n + 1))
          .replace(UUID, (id) => newId(id));
      const aged = backdated(renamed(value), daysOld(n + 1));
      return { request_put: { key: btoa(renamed(key)), value: btoa(aged) } };
    });
    await call(bed, 'txn', { success });
  }
  return newIds;
}
