// Names for a teardown's writes that are the same in every teardown of the same shape.
import type { Call } from '../support/simulator/index.js';
import type { KubeCall } from './kube-tap.js';
import type { Trial } from './trial.js';

/** What a record says, as separate statements. */
function statementsIn(json: string): string[] {
  const { state, steps, resources, notes, grace } = JSON.parse(json);
  return [
    `is ${state}`,
    ...steps.map(
      (step: any) => `step ${step.name} ${step.state} ${step.waitingFor?.split(', and ')[0] ?? ''}`,
    ),
    ...resources.map(
      (it: any) => `${it.kind} ${it.id} ${it.name} ${it.deleted ? 'deleted' : it.verdict}`,
    ),
    ...notes,
    ...Object.keys(grace).map((controller) => `grace of ${controller}`),
  ];
}

export class WriteNames {
  private recorded = new Set<string>();

  constructor(private readonly trial: Trial) {}

  ofCloud({ method, service, path }: Call) {
    return [this.general(`cloud: ${method} ${service} ${path}`)];
  }

  /** A write to the record has a name for each thing that it newly says, since timing groups them differently. */
  ofKubernetes({ method, plural, name, body }: KubeCall) {
    const json = body.data?.['record.json'];
    if (json) {
      const news = statementsIn(json).filter((statement) => !this.recorded.has(statement));
      return (news.length > 0 ? news : ['changes in another way']).map((statement) =>
        this.general(`record: ${statement.trim()}`),
      );
    }
    const { finalizers, annotations = {} } = body.metadata ?? {};
    const change =
      body.note ??
      (finalizers
        ? `finalizers [${finalizers}]`
        : Object.entries(annotations)
            .filter(([key]) => !key.endsWith('/progress'))
            .map(([key, value]) => `${key}=${value}`));
    return [this.general(`kubernetes: ${method} ${plural} ${name} ${change}`.trim())];
  }

  tookEffect({ status, body }: KubeCall) {
    const json = body.data?.['record.json'];
    if (json && status === 200) this.recorded = new Set(statementsIn(json));
  }

  private general(text: string) {
    const numbered = this.trial.doomed.reduce(
      (result, { id }, index) => result.replaceAll(id, `#${index}`),
      text,
    );
    return numbered
      .replaceAll(this.trial.name, 'CLUSTER')
      .replace(/\b[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}\b/g, 'ID')
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
      .replace(/\b\d+(\.\d+){3}\b/g, 'ADDRESS')
      .replace(/-[\da-f]{6}\b/g, '-SUFFIX');
  }
}
