// The writes to a server.
import type { Cluster } from './cluster.js';
import { label, nova, post, RELABELLING, remove, TAGS } from './common-writes.js';
import { beside, harmless, takes, uses } from './meddling.js';
import { setDeleteOnTermination } from './storage-writes.js';

const leadsTo = (status: string, action: (c: Cluster) => object) =>
  harmless(async (it, c) => {
    await it.act(action(c));
    await it.reaches(status);
  });

const beginResize = leadsTo('VERIFY_RESIZE', ({ project }) => ({
  resize: { flavorRef: project.ids.flavors['m1.small'] },
}));

export const NOVA_WRITES = {
  server: {
    rename: RELABELLING.rename,
    describe: takes((it, c) =>
      nova(c, 'PUT', it.path, { server: { description: 'The database team needs this' } }),
    ),
    tag: harmless((it, c) => nova(c, 'PUT', `${it.path}/tags`, TAGS)),
    'set metadata': label,
    stop: leadsTo('SHUTOFF', () => ({ 'os-stop': null })),
    pause: leadsTo('PAUSED', () => ({ pause: null })),
    suspend: leadsTo('SUSPENDED', () => ({ suspend: null })),
    shelve: leadsTo('SHELVED_OFFLOADED', () => ({ shelve: null })),
    rescue: leadsTo('RESCUE', () => ({ rescue: {} })),
    reboot: leadsTo('ACTIVE', () => ({ reboot: { type: 'HARD' } })),
    rebuild: leadsTo('ACTIVE', ({ project }) => ({ rebuild: { imageRef: project.ids.image } })),
    'begin a resize': beginResize,
    resize: harmless(async (it, c, teardown) => {
      await beginResize.act(it, c, teardown);
      await it.act({ confirmResize: null });
      await it.reaches('ACTIVE');
    }),
    lock: uses((it) => it.act({ lock: null })),
    delete: remove,
    'attach a volume': beside(async (it, c) =>
      c.project.attach(await c.project.volume('data'), it),
    ),
    'attach a volume, to be deleted with it': beside(async (it, c) => {
      const volume = await c.project.volume('scratch');
      await c.project.attach(volume, it);
      await setDeleteOnTermination(volume, c, true);
    }),
    'attach a port': beside(async (it, c) => {
      const { id } = await c.project.port('storage', c);
      await post(it, c, '/os-interface', { interfaceAttachment: { port_id: id } });
    }),
    'boot another with its name': beside(async (it, c) =>
      c.project.server(it.name, await c.project.port('copy', c)),
    ),
    'attach a network': beside((it, c) =>
      post(it, c, '/os-interface', { interfaceAttachment: { net_id: c.network.id } }),
    ),
    'create an image of it': beside((it) => it.act({ createImage: { name: 'golden' } })),
  },
};
