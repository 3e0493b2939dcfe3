// What the API server itself saw, so that no claim rests on the product's own record.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../support/processes.js';

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  omitManagedFields: true,
  rules: [
    {
      level: 'RequestResponse',
      verbs: ['create', 'update', 'patch'],
      resources: [
        { group: 'cluster.x-k8s.io', resources: ['clusters', 'machines'] },
        { group: 'cluster.x-k8s.io', resources: ['machinedeployments', 'machinesets'] },
        {
          group: 'infrastructure.cluster.x-k8s.io',
          resources: ['openstackclusters', 'openstackmachines', 'openstackservers'],
        },
        { group: '', resources: ['events'] },
      ],
    },
  ],
};

export interface Removal {
  kind: string;
  finalizer: string;
  /** The program's name, from its user agent. */
  by: string;
}

export class AuditLog {
  readonly apiServerArgs: string[];
  readonly file: string;

  constructor() {
    const folder = scratchFolder('audit');
    const policy = join(folder, 'policy.json');
    writeFileSync(policy, JSON.stringify(POLICY));
    this.file = join(folder, 'audit.log');
    this.apiServerArgs = [
      `--audit-policy-file=${policy}`,
      `--audit-log-path=${this.file}`,
      // In megabytes. A rotated log would hide the earlier writes.
      '--audit-log-maxsize=10000',
    ];
  }

  /** Every finalizer that came off an object in the namespace, and who took it off. */
  finalizerRemovals(namespace: string): Removal[] {
    const held = new Map<string, string[]>();
    return this.writes(namespace).flatMap(({ object: { kind, metadata }, by }) => {
      const [before, after] = [held.get(metadata.uid) ?? [], metadata.finalizers ?? []];
      held.set(metadata.uid, after);
      return before.filter((it) => !after.includes(it)).map((it) => ({ kind, finalizer: it, by }));
    });
  }

  /** CAPO's announcements of what it made in the cloud, oldest first. */
  creations(namespace: string): string[] {
    return this.writes(namespace)
      .filter(({ object }) => object.kind === 'Event' && /^SuccessfulCreate./i.test(object.reason))
      .map(({ object }) => object.message);
  }

  /** In the order in which they were stored. The write that ends an object gets no new version. */
  private writes(namespace: string) {
    return readFileSync(this.file, 'utf8')
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.includes(`/namespaces/${namespace}/`))
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.responseStatus.code < 300 && !entry.requestURI.includes('dryRun'))
      .map((entry) => ({ object: entry.responseObject, by: entry.userAgent.split('/')[0] }))
      .map((write) => {
        const { resourceVersion, deletionTimestamp, finalizers } = write.object.metadata;
        const last = deletionTimestamp && !finalizers?.length;
        return { ...write, order: Number(resourceVersion) + (last ? 0.5 : 0) };
      })
      .sort((a, b) => a.order - b.order);
  }
}
