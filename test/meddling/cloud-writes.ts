// The writes that a project member can make to each kind that we delete, or to something that refers
// to it. They follow the routes and default policies of OpenStack 2025.1, and use only the public API.
// Left out are those that store nothing (a console), that undo a listed one, that are another route to
// a listed one (Nova's proxies), and that change one plain field in the same way as a listed one.
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import { barbican, COST_CENTRE, heat, post, put, remove } from './common-writes.js';
import { beside, erases, harmless, only, takes, uses, type Write } from './meddling.js';
import { NEUTRON_WRITES } from './neutron-writes.js';
import { NOVA_WRITES } from './nova-writes.js';
import { OCTAVIA_WRITES } from './octavia-writes.js';
import { STORAGE_WRITES } from './storage-writes.js';

const ANOTHER_USER = 'f'.repeat(32);

/** The ingress controller copies an Ingress's new certificate, and gives it to no listener. */
const renew = ({ name }: Resource, c: Cluster) =>
  c.project.create('secret', { name: `${only(c.isReachable()) && name}-renewed` });

const addRecord = ({ body }: Resource, { project }: Cluster, fields: object) =>
  project.create('recordset', { zone: { id: body.zone_id }, ...fields });

const ownerRecordOf = (it: Resource, { project }: Cluster) =>
  only(project.made.find(({ name }) => name === `a-${it.name}`));

async function portOf(stack: Resource, { project }: Cluster) {
  const { resources } = await project.api.get('orchestration', `${stack.path}/resources`);
  return { id: only(resources[0]).physical_resource_id } as Resource;
}

export const CLOUD_WRITES: Record<string, Record<string, Write>> = {
  ...NOVA_WRITES,
  ...NEUTRON_WRITES,
  ...OCTAVIA_WRITES,
  ...STORAGE_WRITES,

  secret: {
    'put it in a container': uses((it, c) =>
      c.project.create('container', {
        type: 'generic',
        secret_refs: [{ name: 'key', secret_ref: it.body.secret_ref }],
      }),
    ),
    ...OCTAVIA_WRITES.secret,
    delete: remove,
    'set metadata': harmless((it, c) => put(it, c, '/metadata', { metadata: COST_CENTRE })),
    'register a consumer': uses((it, c) =>
      barbican(c, 'POST', `${it.path}/consumers`, {
        service: 'image',
        resource_type: 'image',
        resource_id: c.project.ids.image,
      }),
    ),
    'let another user read it': uses(async (it, c) => {
      const { users = [] } = (await barbican(c, 'GET', `${it.path}/acl`)).read;
      await put(it, c, '/acl', { read: { users: [...users, ANOTHER_USER] } });
    }),
    'give its Ingress another': harmless(renew),
    'give its Ingress another, and let another user read that': beside(async (it, c) =>
      put(await renew(it, c), c, '/acl', { read: { users: [ANOTHER_USER] } }),
    ),
    "put another user in Octavia's place": uses((it, c) =>
      put(it, c, '/acl', { read: { users: [ANOTHER_USER] } }),
    ),
    'make it private': uses((it, c) => put(it, c, '/acl', { read: { 'project-access': false } })),
  },

  recordset: {
    describe: uses((it, c) => put(it, c, '', { description: 'The mail server needs this' })),
    'describe its owner record': uses((it, c) =>
      put(ownerRecordOf(it, c), c, '', { description: 'The mail server needs this' }),
    ),
    'change its TTL': harmless((it, c) => put(it, c, '', { ttl: 60 })),
    'add an address': uses((it, c) =>
      put(it, c, '', { records: [...it.body.records, '192.0.2.7'] }),
    ),
    delete: erases(remove.act),
    'point it elsewhere': takes((it, c) => put(it, c, '', { records: ['192.0.2.7'] })),
    'take it from external-dns': uses((it, c, teardown) =>
      only(!teardown.hasBegun && ownerRecordOf(it, c)).remove(),
    ),
    'add an alias of it': beside((it, c) =>
      addRecord(it, c, { name: `blog.${it.name}`, type: 'CNAME', records: [it.name] }),
    ),
    'add an IPv6 record of its name': beside((it, c) =>
      addRecord(it, c, { name: it.name, type: 'AAAA', records: ['2001:db8::7'] }),
    ),
  },

  stack: {
    delete: remove,
    tag: harmless((it, c) => heat(c, 'PATCH', it.path, { tags: 'cost-centre=7' })),
    suspend: harmless((it, c) => post(it, c, '/actions', { suspend: null })),
    'boot a server on its port': uses(async (it, c) =>
      c.project.server('database', await portOf(it, c)),
    ),
    'give its port a floating IP': beside(async (it, c) =>
      c.project.floatingIp('for SSH', (await portOf(it, c)).id),
    ),
    'refer to its port in another stack': beside(async (it, c) => {
      const vip = { type: 'OS::Neutron::Port', external_id: (await portOf(it, c)).id };
      await c.project.stack('by-hand', 'blog', {
        heat_template_version: '2018-08-31',
        resources: { vip },
      });
    }),
  },
};
