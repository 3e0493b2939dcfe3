// The inside of a cluster whose nodes never boot: an API server on loopback, with the real cloud
// controller, ingress controller, Cinder CSI driver, snapshotter and external-dns from MANAGERS_DIR.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installCrds, startControlPlane } from '../../support/control-plane.js';
import { eventually } from '../../support/eventually.js';
import type { Kube } from '../../support/kube.js';
import { Child, scratchFolder } from '../../support/processes.js';
import { programPath } from '../../support/programs.js';
import type { Project } from '../../support/world/index.js';
import { inManagersDir, manifestsOf } from './managers.js';

/** What the programs call their cluster unless they are told otherwise, so it identifies nobody. */
const CLOUD_NAME = 'kubernetes';
const ALONE = ['--leader-elect=false', '--secure-port=0'];

/** A kubelet's request that the cloud controller complete its Node. */
export const UNINITIALIZED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};

export class WorkloadPrograms {
  kube!: Kube;
  private readonly folder = scratchFolder('workload');
  private readonly csiSocket = join(this.folder, 'csi.sock');
  private readonly controllers = new Set<Child>();
  private cloudController?: Child;
  private stopApi?: () => Promise<unknown>;

  constructor(readonly project: Project) {}

  async startApi(apiServerArgs: string[] = []) {
    const plane = await startControlPlane({ crds: false, apiServerArgs });
    this.kube = plane.kube;
    this.stopApi = plane.stop;
    // It runs none of the controllers that claims need.
    await plane.controllerManager.kill();
  }

  /** It serves one Octavia provider at a time, so this replaces the one that is running. */
  async startCloudController(provider: 'amphora' | 'ovn' = 'amphora') {
    if (this.cloudController) await this.end(this.cloudController);
    this.cloudController = this.run(
      inManagersDir('openstack-cloud-controller-manager'),
      ...[this.kubeconfig, this.cloudConfig(provider), ...ALONE],
      '--webhook-secure-port=0',
      '--cloud-provider=openstack',
      `--cluster-name=${CLOUD_NAME}`,
      '--controllers=cloud-node,service',
      '--concurrent-service-syncs=2',
    );
  }

  async startStorage() {
    this.run(
      await programPath('kube-controller-manager'),
      ...[this.kubeconfig, ...ALONE],
      '--controllers=persistentvolume-binder',
    );
    this.run(
      inManagersDir('cinder-csi-plugin'),
      this.cloudConfig(),
      `--endpoint=unix://${this.csiSocket}`,
      `--cluster=${CLOUD_NAME}`,
      // The node service mounts disks and asks the metadata service, and topology comes from it.
      '--provide-node-service=false',
      '--with-topology=false',
    );
    await this.wait('the CSI driver to listen', async () => existsSync(this.csiSocket));
    this.runSidecar('csi-provisioner');
  }

  /** After `startStorage`. */
  async startSnapshotter() {
    await installCrds(this.kube, manifestsOf('snapshotter'));
    this.run(inManagersDir('snapshot-controller'), this.kubeconfig);
    this.runSidecar('csi-snapshotter');
  }

  /** Returns the function that stops it. */
  startExternalDns(ownerId: string) {
    const { entry, api } = this.project;
    const args = [
      ...[this.kubeconfig, '--provider=designate', '--source=service', '--source=ingress'],
      ...[`--txt-owner-id=${ownerId}`, '--events', '--interval=20s'],
      '--metrics-address=127.0.0.1:0',
    ];
    // It cannot read a clouds.yaml, and takes a URL with no version for Keystone v2.
    const env = {
      OS_AUTH_URL: entry.auth.auth_url.replace(/(\/v3)?\/?$/, '/v3'),
      OS_USERID: api.userId,
      OS_PASSWORD: entry.auth.password,
      OS_PROJECT_ID: api.projectId,
      OS_REGION_NAME: entry.region_name,
    };
    const child = new Child(inManagersDir('external-dns'), args, { env });
    this.controllers.add(child);
    return () => this.end(child);
  }

  startIngressController(subnetId: string) {
    const { entry, api, ids } = this.project;
    const config = {
      'cluster-name': CLOUD_NAME,
      kubernetes: { kubeconfig: this.kube.access.kubeconfig },
      // It cannot read a clouds.yaml.
      openstack: {
        'auth-url': entry.auth.auth_url,
        'user-id': api.userId,
        password: entry.auth.password,
        'project-id': api.projectId,
        region: entry.region_name,
      },
      octavia: {
        provider: 'amphora',
        'subnet-id': subnetId,
        'floating-network-id': ids.externalNetwork,
        'manage-security-groups': true,
      },
    };
    const file = this.write('ingress.json', JSON.stringify(config));
    this.run(inManagersDir('octavia-ingress-controller'), `--config=${file}`);
  }

  async stop() {
    await Promise.all([...[...this.controllers].map((child) => child.stop()), this.stopApi?.()]);
  }

  /** A wait that fails with the controllers' logs, and at once if one of them exits. */
  wait<T>(what: string, check: () => Promise<T>) {
    const whileAlive = () => {
      const ended = [...this.controllers].find((child) => !child.running);
      if (ended) throw new Error(`A controller ended before ${what}:\n${ended.tail()}`);
      return check();
    };
    const explain = () => [...this.controllers].map((child) => child.tail(15)).join('\n');
    return eventually(what, whileAlive, { everyMs: 500, explain });
  }

  private get kubeconfig() {
    return `--kubeconfig=${this.kube.access.kubeconfig}`;
  }

  private cloudConfig(provider?: string) {
    const { entry, ids } = this.project;
    const name = provider ?? 'storage';
    const clouds = this.write(`${name}.yaml`, JSON.stringify({ clouds: { openstack: entry } }));
    const lines = [
      ...['[Global]', 'use-clouds=true', `clouds-file=${clouds}`, 'cloud=openstack'],
      ...['[LoadBalancer]', `floating-network-id=${ids.externalNetwork}`],
      ...(provider ? [`lb-provider=${provider}`] : []),
      // The default order ends at the metadata service of whatever cloud runs these tests.
      ...['[Metadata]', 'search-order=configDrive'],
    ];
    return `--cloud-config=${this.write(`${name}.conf`, lines.join('\n') + '\n')}`;
  }

  private write(name: string, content: string) {
    const file = join(this.folder, name);
    writeFileSync(file, content);
    return file;
  }

  /** With the flags of the driver's own manifests. */
  private runSidecar(name: string) {
    const flags = [`--csi-address=${this.csiSocket}`, '--extra-create-metadata', '--timeout=3m'];
    this.run(inManagersDir(name), this.kubeconfig, ...flags);
  }

  private end(child: Child) {
    this.controllers.delete(child);
    return child.stop();
  }

  private run(program: string, ...args: string[]) {
    const child = new Child(program, args, { env: {} });
    this.controllers.add(child);
    return child;
  }
}
