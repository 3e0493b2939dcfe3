import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { UserError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/text.js';
import { KubeConfig } from './library.js';

export interface KubeFlags {
  kubeconfig?: string;
  context?: string;
}

function readFiles(paths: string[]): KubeConfig {
  const merged = new KubeConfig();
  for (const path of paths) {
    const file = new KubeConfig();
    try {
      file.loadFromFile(path);
    } catch {
      // The parser's message may quote a token.
      throw new UserError(
        `${path} is not a readable kubeconfig. Check it with \`kubectl config view\`.`,
      );
    }
    // As in kubectl, the first file to give a name wins.
    merged.clusters.push(...file.clusters);
    merged.users.push(...file.users);
    merged.contexts.push(...file.contexts);
    merged.currentContext ||= file.currentContext;
  }
  return merged;
}

/** Looks where kubectl does, but never falls back to localhost:8080 as the library would. */
export function loadKubeConfig({ kubeconfig, context }: KubeFlags): KubeConfig {
  const named = kubeconfig
    ? [kubeconfig]
    : process.env.KUBECONFIG?.split(delimiter).filter(Boolean);
  const wanted = named?.length ? named : [join(homedir(), '.kube', 'config')];
  const found = wanted.filter((path) => existsSync(path));
  const config = readFiles(found);
  if (found.length === 0) {
    if (named?.length || !process.env.KUBERNETES_SERVICE_HOST) {
      throw new UserError(
        `There is no kubeconfig at ${wanted.join(' or ')}. Point --kubeconfig or KUBECONFIG at the management cluster's.`,
      );
    }
    config.loadFromCluster();
  }

  if (context) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    const names = config.contexts.map(({ name }) => name);
    const missing = config.currentContext
      ? `no context named ${config.currentContext}`
      : 'no current context';
    throw new UserError(
      `The kubeconfig has ${missing}. Choose one with --context.${didYouMean(context ?? '', names)}`,
    );
  }
  return config;
}
