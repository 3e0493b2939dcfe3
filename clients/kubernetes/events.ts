import { hostname } from 'node:os';
import { STATUS_ANNOTATION } from '../../model/kube/names.js';
import type { KubeObject } from '../../model/kube/objects.js';
import { plain, truncate } from '../../model/util/text.js';
import { KINDS } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';
import { V1MicroTime } from './library.js';

export interface EventText {
  type: 'Normal' | 'Warning';
  reason: string;
  note: string;
}

/** Kubernetes allows 1,024 bytes. */
function fitNote(note: string): string {
  let fitted = plain(note);
  while (Buffer.byteLength(fitted) > 1024)
    fitted = truncate(fitted, Math.floor(fitted.length * 0.9));
  return fitted;
}

export async function publishEvent(
  kube: Kube,
  object: KubeObject,
  event: EventText,
): Promise<void> {
  const { name, namespace, uid } = object.metadata;
  const body = {
    metadata: { generateName: `${name.slice(0, 40).replace(/\W+$/, '')}-` },
    eventTime: new V1MicroTime().toISOString(),
    regarding: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
    reportingController: 'capo-teardown.io/teardown',
    reportingInstance: hostname(),
    action: 'Teardown',
    ...event,
    note: fitNote(event.note),
  };
  try {
    await kube.create(KINDS.event, namespace, body);
  } catch (error) {
    // A terminating namespace takes no new objects.
    if (!hasStatus(error, 403, 404)) throw error;
    await kube.create(KINDS.event, 'default', body);
  }
}

/** Tells `kubectl describe` what is going on, once for each change. */
export async function publishStatus(
  kube: Kube,
  object: KubeObject,
  event: EventText,
  moreAnnotations: Record<string, string> = {},
): Promise<void> {
  const note = fitNote(event.note);
  if (object.metadata.annotations?.[STATUS_ANNOTATION] === note) return;
  await Promise.all([
    publishEvent(kube, object, event),
    kube.annotate(object, { [STATUS_ANNOTATION]: note, ...moreAnnotations }),
  ]);
  // The caller may show the same copy of the object again.
  object.metadata.annotations = { ...object.metadata.annotations, [STATUS_ANNOTATION]: note };
}
