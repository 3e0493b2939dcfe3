export type ProgramName =
  'temporal' | 'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kubectl' | 'helm';

/** As Go spells them, since every one of these programs is written in it. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  checksumUrl: string;
  /** Where the program lies in the archive. Absent when the download is the program itself. */
  member?: string;
}

export interface Program {
  version: string;
  condaPackage: string;
  /** Nothing, where the makers publish no build that we can use. */
  release(platform: Platform): Release | undefined;
}

const TEMPORAL = '1.7.0';
const KUBERNETES = '1.34.3';
const HELM = '4.2.0';
/** The line that this Kubernetes was released with. */
const ETCD = '3.6.5';

function kubernetes(name: ProgramName, condaPackage: string, systems: string[]): Program {
  return {
    version: KUBERNETES,
    condaPackage: `${condaPackage}=${KUBERNETES}`,
    release({ os, arch }) {
      const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
      return systems.includes(os) ? { url, checksumUrl: `${url}.sha256` } : undefined;
    },
  };
}

export const PROGRAMS: Record<ProgramName, Program> = {
  temporal: {
    version: TEMPORAL,
    condaPackage: `temporalio-cli=${TEMPORAL}`,
    release({ os, arch }) {
      const folder = `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}`;
      const url = `${folder}/temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`;
      return ['linux', 'darwin'].includes(os)
        ? { url, checksumUrl: `${folder}/checksums.txt`, member: 'temporal' }
        : undefined;
    },
  },
  etcd: {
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
    version: HELM,
    condaPackage: `kubernetes-helm=${HELM}`,
    release({ os, arch }) {
      const url = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
      return ['linux', 'darwin'].includes(os)
        ? { url, checksumUrl: `${url}.sha256sum`, member: `${os}-${arch}/helm` }
        : undefined;
    },
  },
};
