// A values file that was written for an earlier release still installs.
import { parse } from 'yaml';
import { CHART, helm, render } from '../support/chart.js';
import { frozen, missing } from './frozen.js';

const { defaults, settingsOfTheChart, objects, alerts } = frozen('chart');
const settings = Object.entries<any>(frozen('settings')).filter(
  ([key]) => !settingsOfTheChart.includes(key),
);
const values = { ...defaults, image: { ...defaults.image, repository: 'capo-teardown' } };

test('every value keeps its default, unless the changelog says otherwise', async () => {
  const expected = { ...defaults, rbac: { ...defaults.rbac, readAllClusters: true } };
  expect(parse(await helm(['show', 'values', CHART]))).toMatchObject(expected);
});

/** The chart takes a list only as a list. */
const choicesOf = (accepts: unknown[]) =>
  Array.isArray(accepts[0]) ? accepts.filter(Array.isArray) : accepts;
const rounds = Math.max(...settings.map(([, { accepts }]) => choicesOf(accepts).length));

test.each([...Array(rounds).keys()])('every value reaches the pods (choice %d)', async (n) => {
  const given = Object.fromEntries(
    settings.map(([key, { accepts }]) => [key, choicesOf(accepts)[n] ?? choicesOf(accepts).at(-1)]),
  );

  const rendered: any[] = await render('site', { ...values, settings: given });

  const file = rendered.find(({ data }) => data?.['settings.yaml']).data['settings.yaml'];
  expect(parse(file)).toMatchObject({ ...given, recordNamespace: 'site', httpAddress: ':8080' });
});

test('a value that is gone would be refused', async () => {
  const unknown = { settings: { allNamespaces: true }, rbac: { neverOffered: true } };
  await expect(render('site', unknown)).rejects.toThrow('neverOffered');
});

test('objects and alerts keep their names', async () => {
  const rendered: any[] = await render('site', {
    settings: { allNamespaces: true },
    monitoring: { prometheusRule: { enabled: true } },
  });

  const names = rendered.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  expect(missing(objects, names)).toEqual([]);
  const { groups } = rendered.find(({ kind }) => kind === 'PrometheusRule').spec;
  const offered = groups.flatMap(({ rules }: any) => rules.map(({ alert }: any) => alert));
  expect(missing(alerts, offered)).toEqual([]);
});
