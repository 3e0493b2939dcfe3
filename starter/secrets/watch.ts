import { pick } from 'es-toolkit/object';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { Informer } from '../../clients/kubernetes/informer.js';
import type { SecretRef } from '../../clients/kubernetes/secrets.js';
import { pathOf, type KubeObject } from '../../model/kube/objects.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { messageOf } from '../../model/util/errors.js';
import type { StarterContext } from '../context.js';

/** With the setting `watchSecrets`, tells the controller of each change. Only the Secrets' names are kept. */
export function watchSecrets({ kube, settings, secretController, log }: StarterContext): {
  covers: (ref: SecretRef) => boolean;
  stop(): void;
} {
  const scope = settings.namespaces.length > 0 ? settings.namespaces : [undefined];
  const changed = (secret: KubeObject): void => secretController.changed(parseRef(pathOf(secret)));
  const informers = new Map(
    (settings.watchSecrets ? scope : []).map((namespace) => [
      namespace,
      new Informer(kube, {
        kind: KINDS.secret,
        namespace,
        slim: ({ apiVersion, kind, metadata }) => ({
          apiVersion,
          kind,
          metadata: pick(metadata, ['namespace', 'name', 'uid', 'resourceVersion']),
        }),
        onChange: changed,
        onDelete: changed,
        onError: (error) => log.warn({ kind: 'Secret', error: messageOf(error) }, 'watch broken'),
      }),
    ]),
  );
  // Until a watch works, its Secrets are polled.
  for (const informer of informers.values()) informer.start().catch(() => undefined);
  return {
    covers: ({ namespace }) =>
      (informers.get(namespace) ?? informers.get(undefined))?.isWatching ?? false,
    stop: () => informers.forEach((informer) => informer.stop()),
  };
}
