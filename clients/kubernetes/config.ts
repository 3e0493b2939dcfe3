import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { compact } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggestion.js';
import { parseProxy, proxyFor } from '../proxy/rule.js';
import {
  readKubeconfig,
  type ClusterEntry,
  type KubeconfigFile,
  type UserEntry,
} from './kubeconfig.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeFlags {
  kubeconfig?: string;
  context?: string;
}

/** One context of a kubeconfig. It is secret: never log or store it. */
export interface KubeConfig {
  currentContext: string;
  namespace?: string;
  /** Without a trailing slash. */
  server: string;
  proxy?: URL;
  cluster: ClusterEntry;
  user: UserEntry;
  userName?: string;
  /** The file that holds the user. */
  userFile?: string;
}

function routeTo(cluster: ClusterEntry): Pick<KubeConfig, 'server' | 'proxy'> {
  const { server = '', 'proxy-url': proxyUrl } = cluster;
  const complete = server.includes('://') ? server : `http://${server}`;
  if (!/^https?:/i.test(complete) || !URL.canParse(complete))
    throw new UserError("The kubeconfig's server is not an http or https URL. Correct it.");
  const url = new URL(complete);
  return {
    server: url.origin + url.pathname.replace(/\/+$/, ''),
    // As in kubectl, NO_PROXY does not apply to it.
    proxy: proxyUrl ? parseProxy(proxyUrl, "The kubeconfig's proxy-url") : proxyFor(url),
  };
}

function ofPod(host: string): KubeConfig {
  const port = process.env.KUBERNETES_SERVICE_PORT ?? '443';
  const cluster = {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    'certificate-authority': join(SERVICE_ACCOUNT, 'ca.crt'),
  };
  const namespace = join(SERVICE_ACCOUNT, 'namespace');
  return {
    currentContext: 'inClusterContext',
    namespace: existsSync(namespace) ? readFileSync(namespace, 'utf8').trim() : undefined,
    ...routeTo(cluster),
    cluster,
    user: { tokenFile: join(SERVICE_ACCOUNT, 'token') },
  };
}

/** As in kubectl, the first file to give a name wins. */
function ofContext(files: KubeconfigFile[], wanted: string | undefined): KubeConfig {
  const [current] = compact([wanted, ...files.map((file) => file['current-context'])]);
  const contexts = files.flatMap((file) => file.contexts);
  const context = contexts.find(({ name }) => name === current)?.context;
  if (!current || !context) {
    const missing = current ? `no context named ${current}` : 'no current context';
    const hint = didYouMean(wanted ?? '', compact(contexts.map(({ name }) => name)));
    throw new UserError(`The kubeconfig has ${missing}. Choose one with --context.${hint}`);
  }
  const cluster = files
    .flatMap((file) => file.clusters)
    .find(({ name }) => name === context.cluster)?.cluster;
  if (!cluster) {
    throw new UserError(
      `The kubeconfig lacks the cluster of its context ${current}. Choose another with --context.`,
    );
  }
  const user = files
    .flatMap(({ users, path }) => users.map((entry) => ({ ...entry, path })))
    .find(({ name }) => name === context.user);
  return {
    currentContext: current,
    namespace: context.namespace,
    ...routeTo(cluster),
    cluster,
    user: user?.user ?? {},
    userName: context.user,
    userFile: user?.path,
  };
}

/** Looks where kubectl does, but never falls back to localhost:8080. */
export function loadKubeConfig({ kubeconfig, context }: KubeFlags): KubeConfig {
  const named = kubeconfig ? [kubeconfig] : compact(process.env.KUBECONFIG?.split(delimiter) ?? []);
  const wanted = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  const found = wanted.filter((path) => existsSync(path));
  if (found.length > 0) return ofContext(found.map(readKubeconfig), context);

  const host = process.env.KUBERNETES_SERVICE_HOST;
  const pod = host && named.length === 0 && ofPod(host);
  if (pod && (!context || context === pod.currentContext)) return pod;
  throw new UserError(
    `There is no kubeconfig at ${wanted.join(' or ')}. Point --kubeconfig or KUBECONFIG at the management cluster's.`,
  );
}
