// Volumes are claimed, cloned, backed up, detached and lent.
import { provision } from '../controllers.js';
import type { Cluster, World } from '../world.js';
import { onCluster } from './clusters.js';
import type { Command, Dice } from './command.js';

const RUNNING: Cluster['state'][] = ['living', 'deleting', 'away'];

const volumeClaims = (world: World, { claims }: Cluster) =>
  claims.filter(({ thing }) => thing.looks.kind === 'volume' && world.has(thing));

const detached = (world: World) =>
  world.all('volume').filter(({ looks }) => looks.serverIds.length === 0);

const nodeOf = ({ machines }: Cluster, dice: Dice) =>
  dice.pick(machines.filter(({ remote }) => !remote));

export const STORAGE_COMMANDS: Record<string, Command> = {
  addClaim: {
    weight: 5,
    act: onCluster(RUNNING, async ({ world }, cluster, dice) => {
      const source = dice.oneIn(4) && dice.pick(volumeClaims(world, cluster));
      const volume = await provision(world, cluster, dice.oneIn(3), {
        kind: 'volume',
        serverIds: [],
        copiedFrom: source ? `the volume ${source.thing.id}` : undefined,
      });
      const node = dice.oneIn(2) && nodeOf(cluster, dice);
      if (node) await world.change(volume, { serverIds: [node.server.id] });
    }),
  },

  addSnapshot: {
    act: onCluster(RUNNING, async ({ world }, cluster, dice) => {
      const claim = dice.pick(volumeClaims(world, cluster));
      return claim
        ? provision(world, cluster, dice.oneIn(3), { kind: 'snapshot', volumeId: claim.thing.id })
        : false;
    }),
  },

  setRetain: {
    act: onCluster(['living', 'deleting'], async (_, { claims }, dice) => {
      const claim = dice.pick(claims);
      return claim ? (claim.retain = true) : false;
    }),
  },

  /** The usual way to keep a volume and be rid of its objects. Only a cluster that answers can show it. */
  deleteRetainedVolumesObject: {
    act: onCluster(['living'], async ({ world }, cluster, dice) => {
      const claim = dice.pick(volumeClaims(world, cluster).filter(({ retain }) => retain));
      if (claim?.thing.maker !== cluster) return false;
      cluster.claims = cluster.claims.filter((it) => it !== claim);
      if (cluster.heard) claim.thing.wish = 'it had Retain when its PersistentVolume was deleted';
    }),
  },

  backUp: {
    weight: 2,
    async act({ world }, dice) {
      const source = dice.pick(world.all('volume'));
      if (!source) return false;
      const { name, description, metadata } = source.looks;
      const byTool = {
        description: 'Velero backup',
        metadata: { ...metadata, 'velero.io/backup': 'nightly' },
      };
      const clone = { kind: 'volume', serverIds: [], copiedFrom: `the volume ${source.id}` };
      const copy = dice.pick([
        { kind: 'snapshot', name: `${source.id}.snap`, volumeId: source.id, ...byTool },
        { ...clone, name: `${source.id}.backup`, ...byTool },
        {
          ...clone,
          name,
          description,
          metadata: { ...metadata, src_backup_id: 'b1' },
          copiedFrom: 'the backup b1',
        },
      ]);
      await world.make('a person', copy, 'a copy');
    },
  },

  detachVolume: {
    async act({ world }, dice) {
      const volume = dice.pick(
        world.all('volume').filter(({ looks }) => looks.serverIds.length > 0),
      );
      return volume ? world.change(volume, { serverIds: [] }) : false;
    },
  },

  /** By hand, with a PersistentVolume that a person wrote, or with a copy of the original one. */
  lendVolume: {
    weight: 3,
    entangles: true,
    act: onCluster(['living', 'deleting'], async ({ world }, cluster, dice) => {
      const thing = dice.pick(detached(world).filter(({ maker }) => maker !== cluster));
      const node = nodeOf(cluster, dice);
      if (!thing || !node || cluster.claims.some((it) => it.thing === thing)) return false;
      thing.story ??= 'lent';
      await world.change(thing, { serverIds: [node.server.id] });
      const how = dice.pick(['by hand', 'written', 'copied']);
      const copied = how === 'copied' && thing.looks.name.startsWith('pvc-');
      const name = copied ? thing.looks.name : `lent-${world.suffix()}`;
      if (how !== 'by hand' && !cluster.claims.some((it) => it.name === name))
        cluster.claims.push({
          thing,
          name,
          claimUid: world.uuid(),
          retain: false,
          provisioned: copied,
        });
    }),
  },
};
