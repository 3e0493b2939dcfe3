import type { CloudResource, Kind, OfKind } from '../../../model/resources.js';
import type { Adapter } from './adapter.js';
import { loadBalancer } from './load-balancers.js';
import { floatingIp, network, securityGroup, subnet } from './networks.js';
import { port, trunk } from './ports.js';
import { route, router, routerInterface } from './routers.js';
import { server } from './servers.js';
import { stack } from './stacks.js';
import { backup, share, snapshot, volume } from './storage.js';

const ADAPTERS: { [K in Kind]: Adapter<OfKind<K>> } = {
  server,
  port,
  trunk,
  network,
  subnet,
  router,
  'router-interface': routerInterface,
  route,
  'security-group': securityGroup,
  'floating-ip': floatingIp,
  'load-balancer': loadBalancer,
  volume,
  snapshot,
  backup,
  share,
  stack,
};

export const adapterFor = (kind: Kind): Adapter<CloudResource> => ADAPTERS[kind];
