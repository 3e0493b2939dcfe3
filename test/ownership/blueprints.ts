// Random descriptions of a cloud that several clusters share, with names chosen to collide.
import fc from 'fast-check';

/** `a-b/c` and `a/b-c` spell the same qualified name; `web` begins several of the others. */
const PATHS = [
  'team/web',
  'other/web',
  'team/web-2',
  'team/web-kubeapi',
  'a-b/c',
  'a/b-c',
  'x/team-web',
  'team/kubernetes',
];

const sometimes = fc.constantFrom(false, false, true);

const cluster = fc.record({
  path: fc.constantFrom('team/web', 'other/web', ...PATHS),
  /** Only an admin's token sees the second project, where names may be the very same. */
  project: fc.constantFrom('admin', 'admin', 'admin', 'demo'),
  /** `unseen` belongs to another management cluster, or is gone and left everything behind. */
  state: fc.constantFrom('deleted', 'living', 'unseen'),
  /** `first` is the network of the project's first cluster. */
  network: fc.constantFrom('own', 'own', 'shared', 'first'),
  /** What the cloud controller and CSI were told, and whether an annotation tells us. */
  cloudName: fc.constantFrom('kubernetes', 'own', 'annotated', 'untold'),
  /** CAPO died before writing its status, or the worker's objects went before anybody looked. */
  lost: fc.constantFrom('nothing', 'nothing', 'status', 'worker'),
  worker: fc.record({
    volumes: sometimes,
    trunk: sometimes,
    boot: fc.constantFrom(undefined, undefined, 'never' as const),
  }),
  apiLoadBalancer: sometimes,
  bastion: sometimes,
  service: fc.constantFrom('none', 'with members', 'without members'),
  volumes: fc.boolean(),
  routes: sometimes,
  /** A person's server, virtual IP and volume, close to the cluster and named after it. */
  lodger: sometimes,
});

export const blueprints = fc.record({
  clusters: fc.array(cluster, { minLength: 2, maxLength: 4 }),
  ignoreFilters: fc.boolean(),
  maxPageSize: fc.constantFrom(undefined, 3, 7),
});

type Drawn<T> = T extends fc.Arbitrary<infer Value> ? Value : never;
export type Blueprint = Drawn<typeof blueprints>;
export type ClusterBlueprint = Drawn<typeof cluster>;
