// A real cluster takes minutes, so each gets several writes of the meddling test, to different resources.
import { sortBy } from 'es-toolkit/array';
import { CLOUD_WRITES } from '../../meddling/cloud-writes.js';
import { FEATURES, type Role } from '../../meddling/cluster.js';
import { KUBE_WRITES } from '../../meddling/kube-writes.js';
import type { Write } from '../../meddling/meddling.js';

export interface Row {
  name: string;
  write: Write;
  /** It is made to the first of these that takes it. */
  roles: Role[];
}

const CLUSTERS = 8;
export const hasLoadBalancer = (batch: number) => batch % 2 === 0;

/** CAPO's own resource comes first. Stacks are missing, since heat-operator cannot be run. */
const TARGETS: Role[][] = [
  ['worker'],
  ["worker's port"],
  ['trunk'],
  ['network'],
  ['subnet'],
  ['router'],
  ["workers' group"],
  ['API address'],
  ["bastion's address"],
  ['API load balancer', "Service's load balancer"],
  ['load balancer that a Service joined'],
  ['data volume', 'detached claim', 'attached claim'],
  ['snapshot'],
  ['share'],
  ['share snapshot'],
  ["Ingress's key"],
  ['DNS record'],
];

/** The others change only the workload cluster, which the managers do not read, or leave them no object. */
const TO_MANAGERS =
  /^(name it in the spec|manage it externally|pause, and remove its|give another|lose the objects)/;

const KINDS: Record<string, string> = Object.assign({}, ...Object.values(FEATURES));

/** A write that removes or disguises a resource must come after the others. */
const turnOf = ({ write }: Row) =>
  [
    write.harmless,
    write.byPerson && !write.wantsIt,
    write.wantsIt && !write.disguises,
    true,
  ].findIndex(Boolean);

/** The cloud refuses these once a worker is stopped, or a port has a second address. */
const NEEDS_NO_OTHER = /^(worker: attach|API address: describe)/;

function rowsFor(roles: Role[]): Row[] {
  const kind = KINDS[roles[0]];
  const inKubernetes = Object.entries(KUBE_WRITES[kind] ?? {}).filter(
    ([does]) => TO_MANAGERS.test(does) && roles[0] !== "bastion's address",
  );
  return [...Object.entries(CLOUD_WRITES[kind]), ...inKubernetes].map(([does, write]) => ({
    name: `${roles[0]}: ${does}`,
    write,
    roles,
  }));
}

/** These take an amphora, so they share few clusters. */
const BATCHES_OF: Partial<Record<Role, number[]>> = {
  'API load balancer': [0, 2, 4, 6],
  'load balancer that a Service joined': [1, 3],
};

export function batches(): Row[][] {
  const all = Array.from({ length: CLUSTERS }, (): Row[] => []);
  TARGETS.forEach((roles, offset) => {
    const those = BATCHES_OF[roles[0]] ?? [...all.keys()];
    sortBy(rowsFor(roles), [turnOf]).forEach((row, n) =>
      all[those[(n + offset) % those.length]].push(row),
    );
  });
  return all.map((rows) => sortBy(rows, [({ name }) => !NEEDS_NO_OTHER.test(name), turnOf]));
}
