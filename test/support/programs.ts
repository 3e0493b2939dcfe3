// The programs that the tests run. Each is installed if the machine lacks it.
import { TEMPORAL_CLI, type Program } from '../../clients/programs/catalog.js';
import { ensureProgram } from '../../clients/programs/index.js';

const KUBERNETES = '1.34.3';
const HELM = '4.2.0';
/** The line that this Kubernetes was released with. */
const ETCD = '3.6.5';

function kubernetes(name: string, condaPackage: string, systems: string[]): Program {
  return {
    name,
    version: KUBERNETES,
    condaPackage: `${condaPackage}=${KUBERNETES}`,
    release({ os, arch }) {
      const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
      return systems.includes(os) ? { url, checksumUrl: `${url}.sha256` } : undefined;
    },
  };
}

export const PROGRAMS = {
  temporal: TEMPORAL_CLI,
  etcd: {
    name: 'etcd',
    version: ETCD,
    // conda-forge lags behind the makers, and any of these serves as a test's database.
    condaPackage: 'etcd>=3.4',
    release({ os, arch }) {
      const folder = `https://github.com/etcd-io/etcd/releases/download/v${ETCD}`;
      const build = `etcd-v${ETCD}-${os}-${arch}`;
      const url = `${folder}/${build}.tar.gz`;
      return os === 'linux'
        ? { url, checksumUrl: `${folder}/SHA256SUMS`, member: `${build}/etcd` }
        : undefined;
    },
  },
  'kube-apiserver': kubernetes('kube-apiserver', 'kubernetes-server', ['linux']),
  'kube-controller-manager': kubernetes('kube-controller-manager', 'kubernetes-server', ['linux']),
  kubectl: kubernetes('kubectl', 'kubernetes-client', ['linux', 'darwin']),
  helm: {
    name: 'helm',
    version: HELM,
    condaPackage: `kubernetes-helm=${HELM}`,
    release({ os, arch }) {
      const url = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
      return ['linux', 'darwin'].includes(os)
        ? { url, checksumUrl: `${url}.sha256sum`, member: `${os}-${arch}/helm` }
        : undefined;
    },
  },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

export const programPath = (name: ProgramName) =>
  ensureProgram(PROGRAMS[name], { say: console.error });
