// The programs that the tests run. Each is installed if the machine lacks it.
import { TEMPORAL_CLI, type Program } from '../../clients/programs/catalog.js';
import { ensureProgram } from '../../clients/programs/index.js';

const KUBERNETES = '1.34.3';
const HELM = '4.2.0';
/** The line that this Kubernetes was released with. */
const ETCD = '3.6.5';

function kubernetes(name: string, condaPackage: string, sha256: Program['sha256']): Program {
  return {
    name,
    version: KUBERNETES,
    condaPackage: `${condaPackage}=${KUBERNETES}`,
    sha256,
    release: ({ os, arch }) => ({
      url: `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`,
    }),
  };
}

export const PROGRAMS = {
  temporal: TEMPORAL_CLI,
  etcd: {
    name: 'etcd',
    version: ETCD,
    // conda-forge lags behind the makers, and any of these serves as a test's database.
    condaPackage: 'etcd>=3.4',
    sha256: {
      'linux/amd64': '66bad39ed920f6fc15fd74adcb8bfd38ba9a6412f8c7852d09eb11670e88cac3',
      'linux/arm64': '7010161787077b07de29b15b76825ceacbbcedcb77fe2e6832f509be102cab6b',
    },
    release: ({ os, arch }) => ({
      url: `https://github.com/etcd-io/etcd/releases/download/v${ETCD}/etcd-v${ETCD}-${os}-${arch}.tar.gz`,
      member: `etcd-v${ETCD}-${os}-${arch}/etcd`,
    }),
  },
  'kube-apiserver': kubernetes('kube-apiserver', 'kubernetes-server', {
    'linux/amd64': '3f676e71f2c933bc7cabb771f7c8d1c07803fcf1475affc9844587d780baee24',
    'linux/arm64': 'b414b6554f1d20d778f0f68011d99a2d20045f850dd495fe86e82c131a104bbf',
  }),
  'kube-controller-manager': kubernetes('kube-controller-manager', 'kubernetes-server', {
    'linux/amd64': '17fcb41d1dd2217b104d3069aeec173475a2cf06c26e69582ea3971093114df8',
    'linux/arm64': '5883f9ee65d3a33a6fd80fcade70dd76cd8ff36bd964bd5d5d5b448f431517b1',
  }),
  kubectl: kubernetes('kubectl', 'kubernetes-client', {
    'linux/amd64': 'ab60ca5f0fd60c1eb81b52909e67060e3ba0bd27e55a8ac147cbc2172ff14212',
    'linux/arm64': '46913a7aa0327f6cc2e1cc2775d53c4a2af5e52f7fd8dacbfbfd098e757f19e9',
    'darwin/amd64': '657afbd0e653c4ce3af1b5a645a4eaba282cf8eb2bcda7191ff60866e50e4d7f',
    'darwin/arm64': 'e51367d2107d605f4edd7c2fb25897b0c0695a7de1a9f9d04cd6c9356b890b14',
  }),
  helm: {
    name: 'helm',
    version: HELM,
    condaPackage: `kubernetes-helm=${HELM}`,
    sha256: {
      'linux/amd64': '97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096',
      'linux/arm64': '1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670',
      'darwin/amd64': '1376ea697140e4db316736e760d5a47d12afc1524dce704476ef06fd7fdeddc6',
      'darwin/arm64': 'f13f959015447b6bc309f9fd506509926543988a39035c088b52522ec95e2acb',
    },
    release: ({ os, arch }) => ({
      url: `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`,
      member: `${os}-${arch}/helm`,
    }),
  },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

export const programPath = (name: ProgramName) =>
  ensureProgram(PROGRAMS[name], { say: console.error });
