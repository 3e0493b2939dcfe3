// The writes to a load balancer and its parts.
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import { beside, happens, harmless, only, takes, uses, type Act, type Write } from './meddling.js';
import { addListener, addMember, addPolicy, addPool, addServicePort } from './octavia.js';
import { byHand, first, join, write } from './octavia.js';

const OUTSIDE = { address: '192.0.2.10', protocol_port: 5432 };
const NOTE = { description: 'The database team needs this' };

/** Only a running cloud controller changes a Service's load balancer. */
const ofService = (it: Resource, c: Cluster) =>
  only(it.name.startsWith('kube_service_') && c.isReachable()) && it;

type Part = 'listener' | 'pool';
type PartOf = (part: Part, it: Resource, c: Cluster) => string | Promise<string>;

const theFirst: PartOf = (part, it) => first(it, `${part}s`);

/** What our Service put on a load balancer that it joined. */
const ours = (part: Part, it: Resource, c: Cluster) =>
  c.needs.get(it.id)![part === 'listener' ? 0 : 1];

const change =
  (part: Part, fields: object, which = theFirst): Act =>
  async (it, c) =>
    write(it, c, 'put', `/${part}s/${await which(part, it, c)}`, { [part]: fields });

const drop =
  (part: Part, which = theFirst): Act =>
  async (it, c) =>
    write(it, c, 'delete', `/${part}s/${await which(part, it, c)}`);

/** On a shared network, only its members tie an Ingress's load balancer with the default name to a cluster. */
const empties = (act: Act): Write => ({
  ...harmless(act),
  unless: ({ name }, c) => name.startsWith('kube_ingress_kubernetes_') && !!c.borrowedNetwork,
});

export const OCTAVIA_WRITES = {
  'load-balancer': {
    rename: takes((it) => it.update({ name: 'do-not-delete' })),
    describe: uses((it) => it.update(NOTE)),
    tag: harmless(async (it) => it.update({ tags: [...(await it.read()).tags, 'cost-centre=7'] })),
    delete: happens((it) => it.remove()),
    disable: harmless((it) => it.update({ admin_state_up: false })),
    'remove its tags': happens((it) => it.update({ tags: [] })),
    "change a listener's timeout": harmless(change('listener', { timeout_client_data: 1000 })),
    "limit a listener's clients": harmless(change('listener', { allowed_cidrs: ['192.0.2.0/24'] })),
    'rename a listener': uses(change('listener', { name: 'postgres' })),
    'describe a listener': uses(change('listener', NOTE)),
    // Only its listener shows that the user in a key's ACL is Octavia.
    'delete a listener': {
      ...harmless(drop('listener')),
      unless: ({ name }) => name.startsWith('kube_ingress_'),
    },
    "change a pool's algorithm": harmless(change('pool', { lb_algorithm: 'LEAST_CONNECTIONS' })),
    'rename a pool': uses(change('pool', { name: 'postgres' })),
    'describe a pool': uses(change('pool', NOTE)),
    'delete a pool': empties(drop('pool')),
    'drain a member': harmless(async (it, c) => {
      const path = `/pools/${await first(it, 'pools')}/members`;
      const [member] = await c.project.api.list('load-balancer', path, 'members');
      await write(it, c, 'put', `${path}/${only(member).id}`, { member: { weight: 0 } });
    }),
    'make it a member of another': beside(async (it, c) => {
      const other = await byHand(c);
      const { id } = await addPool(other, c, { name: 'by-hand' });
      await addMember(other, c, id, {
        address: it.address,
        subnet_id: c.subnet.id,
        protocol_port: 80,
      });
    }),
    'add a health monitor': harmless(async (it, c) =>
      write(it, c, 'post', '/healthmonitors', {
        healthmonitor: {
          pool_id: await first(it, 'pools'),
          type: 'TCP',
          delay: 5,
          timeout: 3,
          max_retries: 3,
        },
      }),
    ),
    'remove every member': empties(async (it, c) =>
      write(it, c, 'put', `/pools/${await first(it, 'pools')}/members`, { members: [] }),
    ),
    'add a port to its Service': harmless((it, c) =>
      addServicePort(ofService(it, c), c, 'web', 443),
    ),
    'let a second Service share it': harmless((it, c) => join(ofService(it, c), c)),
    "let another cluster's Service share it": uses(async (it, c) => {
      const name = 'kube_service_blog_default_web';
      await addListener(it, c, { name: `listener_0_${name}`, tags: [name] });
      await it.update({ tags: [...(await it.read()).tags, name] });
    }),
    "let another cluster's Service share it, and lose its tag": uses((it, c) =>
      addListener(it, c, { name: 'listener_0_kube_service_kubernetes_blog_web' }),
    ),
    'add a listener': uses((it, c) => addListener(it, c, { name: 'postgres' })),
    'add a pool': uses((it, c) => addPool(it, c, { name: 'postgres' })),
    'add an L7 policy': uses(async (it, c) => addPolicy(it, c, await first(it, 'listeners'))),
    'add a member outside the cloud': uses(async (it, c) =>
      addMember(it, c, await first(it, 'pools'), OUTSIDE),
    ),
    "add a member on the nodes' port": uses(async (it, c) => {
      const { address } = await c.project.port('standby', c);
      const member = { name: 'standby', address, subnet_id: c.subnet.id, protocol_port: 6443 };
      await addMember(it, c, await first(it, 'pools'), member);
    }),
    "add a member on the nodes' port, before its server exists": uses(async (it, c) => {
      const member = { name: 'standby', address: '10.6.0.240', protocol_port: 6443 };
      await addMember(it, c, await first(it, 'pools'), { ...member, subnet_id: c.subnet.id });
    }),
  },

  secret: {
    'use it in a listener': uses(async (it, c) =>
      addListener(await byHand(c), c, { default_tls_container_ref: it.body.secret_ref }),
    ),
    'use it in a pool': uses(async (it, c) =>
      addPool(await byHand(c), c, { tls_container_ref: it.body.secret_ref }),
    ),
  },

  joined: {
    'describe our listener': uses(change('listener', NOTE, ours)),
    'describe our pool': uses(change('pool', NOTE, ours)),
    'delete our listener': harmless(drop('listener', ours)),
    'add an L7 policy to our listener': uses((it, c) => addPolicy(it, c, ours('listener', it, c))),
    'add a member to our pool': uses((it, c) => addMember(it, c, ours('pool', it, c), OUTSIDE)),
    'use our pool in a listener': uses((it, c) =>
      addListener(it, c, {
        name: 'postgres',
        protocol_port: 5433,
        default_pool_id: ours('pool', it, c),
      }),
    ),
    'add a listener': beside((it, c) => addListener(it, c, { name: 'postgres' })),
    'add a pool with a node in it': beside(async (it, c) => {
      const { id } = await addPool(it, c, { name: 'by-hand' });
      const [{ name, port }] = c.workers;
      const at = { address: port.address, subnet_id: c.subnet.id, protocol_port: 80 };
      await addMember(it, c, id, { name, ...at });
    }),
  },
};
