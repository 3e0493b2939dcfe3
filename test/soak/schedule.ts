// What a seed stands for: a cluster, a cloud, and the faults that the cloud has meanwhile.
import type {
  CallMatch,
  Faults,
  Interceptor,
  Simulator,
  SimulatorOptions,
} from '../support/simulator/index.js';
import type { ClusterOptions } from '../support/world/index.js';
import { Dice } from './dice.js';

export interface Shape {
  cluster: Partial<ClusterOptions>;
  cloud: SimulatorOptions;
  serviceLoadBalancer?: boolean;
  podRoutes?: boolean;
  /** A CSI volume with a snapshot, under this policy. */
  volumes?: 'keep' | 'delete';
  /** An application credential, to be revoked. */
  revoke?: boolean;
  /** The neighbour has living objects in the same namespace. Without, only the cloud knows it. */
  neighbourInNamespace?: boolean;
}

/** Lets every cloud call of a soak time out after 2 s, so that a hang costs no more. */
export const CLOUD_TIMEOUT = '2s';
const MIB = 2 ** 20;

interface FaultKind {
  make(faults: Faults, dice: Dice): Interceptor;
  /** The calls that it can spoil. */
  on?: CallMatch;
  /** For how many calls it may last. */
  lengths: number[];
}

const WITH_TOKEN: CallMatch = { when: ({ projectId }) => projectId !== undefined };
const LISTINGS: CallMatch = { when: ({ query }) => query.includes('limit=') };

export const FAULT_KINDS = {
  '5xx': {
    make: (faults, dice) => faults.status(dice.pick([500, 502, 503, 504])),
    lengths: [1, 3, 12],
  },
  '429': { make: (faults) => faults.status(429, { retryAfter: 1 }), lengths: [1, 4] },
  reset: { make: (faults) => faults.reset(), lengths: [1, 3, 12] },
  hang: { make: (faults) => faults.hang(), lengths: [1, 2] },
  'lost reply': { make: (faults) => faults.lostReply(), on: { write: true }, lengths: [1, 3, 9] },
  'expiring token': { make: (faults) => faults.tokenExpiry(), on: WITH_TOKEN, lengths: [1, 2, 6] },
  HTML: { make: (faults, dice) => faults.html(dice.pick([200, 404, 502])), lengths: [1, 3, 9] },
  'cut-off body': { make: (faults) => faults.cutOff(), lengths: [1, 3, 9] },
  '404 for everything': { make: (faults) => faults.notFound(), lengths: [1, 5, 20] },
  'stale lists': { make: (faults) => faults.staleList(), on: LISTINGS, lengths: [10, 40] },
  'endless links': { make: (faults) => faults.endlessLinks(), on: LISTINGS, lengths: [5, 20, 220] },
  'foreign link': { make: (faults) => faults.foreignLink(), on: LISTINGS, lengths: [1, 6] },
  'foreign redirect': { make: (faults) => faults.foreignRedirect(), lengths: [1, 4] },
  'oversized reply': { make: (faults) => faults.oversized(33 * MIB), on: LISTINGS, lengths: [1] },
} satisfies Record<string, FaultKind>;

export type FaultName = keyof typeof FAULT_KINDS;
export const FAULT_NAMES = Object.keys(FAULT_KINDS) as FaultName[];

/** Calls set a fault off and end it, not the clock, so a slow machine meets the same faults. */
export interface Fault {
  name: FaultName;
  /** How far the teardown has come, as a percentage of its deletions. */
  at: number;
  /** Calls that pass after that, before the first is spoilt. */
  skip: number;
  length: number;
  /** Spoils only writes, or only the calls to the path that it hits first. */
  narrow?: 'writes' | 'path';
}

export interface Schedule {
  seed: number;
  shape: Shape;
  faults: Fault[];
}

function shapeFrom(dice: Dice): Shape {
  const machine = () => ({
    volumes: dice.oneIn(5),
    trunk: dice.oneIn(5),
    heatStack: dice.oneIn(10),
  });
  const isolated = dice.oneIn(4);
  return {
    cluster: {
      isolated,
      controlPlane: machine(),
      controlPlaneKind: dice.oneIn(6) ? 'KubeadmControlPlane' : undefined,
      workers: dice.oneIn(5) ? [machine()] : [],
      bastion: dice.oneIn(10),
      apiLoadBalancer: dice.oneIn(3),
      heatStack: dice.oneIn(10),
    },
    cloud: {
      ignoreFilters: dice.oneIn(4),
      maxPageSize: dice.oneIn(6) ? 3 : undefined,
      latency: {
        serverDelete: dice.pick([0, 0, 400]),
        loadBalancerDelete: dice.pick([0, 400]),
      },
    },
    serviceLoadBalancer: dice.oneIn(3),
    podRoutes: !isolated && dice.oneIn(6),
    volumes: dice.pick([undefined, undefined, 'keep', 'delete'] as const),
    revoke: dice.oneIn(4),
    neighbourInNamespace: dice.oneIn(10),
  };
}

function faultFrom(dice: Dice, name: FaultName): Fault {
  const kind: FaultKind = FAULT_KINDS[name];
  const length = dice.pick(kind.lengths);
  const narrow = !kind.on && length < 5 && dice.oneIn(3) ? 'writes' : undefined;
  const onWrites = narrow ?? kind.on?.write;
  return {
    name,
    at: dice.below(onWrites ? 80 : 110),
    skip: onWrites ? 0 : dice.below(10),
    length,
    // One listing has to stay endless for long enough to reach the limit on pages.
    narrow: name === 'endless links' ? 'path' : narrow,
  };
}

export function scheduleOf(seed: number): Schedule {
  const dice = new Dice(seed);
  // Seeds take turns at the first fault, so that a short soak has every kind too.
  const names = [FAULT_NAMES[seed % FAULT_NAMES.length]!];
  for (let more = dice.below(4); more > 0; more--) names.push(dice.pick(FAULT_NAMES));
  return { seed, shape: shapeFrom(dice), faults: names.map((name) => faultFrom(dice, name)) };
}

/** `progress` is the percentage deleted so far, and `struck` hears of each call that is spoilt. */
export function arm(
  simulator: Simulator,
  { seed, faults }: Schedule,
  progress: () => number,
  struck: (name: FaultName) => void,
) {
  const dice = new Dice(`${seed} details`);
  for (const { name, at, skip, length, narrow } of faults) {
    const kind: FaultKind = FAULT_KINDS[name];
    const spoil = kind.make(simulator.faults, dice);
    let seen = 0;
    let path: string | undefined;
    simulator.intercept(
      (call, ...rest) => {
        if (progress() < Math.min(at, 100) || seen >= skip + length) return;
        if (narrow === 'path' && seen >= skip && call.path !== (path ??= call.path)) return;
        if (++seen <= skip) return;
        struck(name);
        return spoil(call, ...rest);
      },
      { ...kind.on, ...(narrow === 'writes' && { write: true }) },
    );
  }
}
