import type { CloudResource, OfKind } from '../../../model/cloud/resources.js';
import type { Kind } from '../../../model/teardown/steps.js';
import type { Adapter } from './adapter.js';
import { DNS_ADAPTERS } from './dns.js';
import { LOAD_BALANCER_ADAPTERS } from './load-balancers.js';
import { NETWORK_ADAPTERS } from './networks.js';
import { PORT_ADAPTERS } from './ports.js';
import { ROUTER_ADAPTERS } from './routers.js';
import { SECRET_ADAPTERS } from './secrets.js';
import { SERVER_ADAPTERS } from './servers.js';
import { SHARE_ADAPTERS } from './shares.js';
import { STACK_ADAPTERS } from './stacks.js';
import { STORAGE_ADAPTERS } from './storage.js';

const ADAPTERS: { [K in Kind]: Adapter<OfKind<K>> } = {
  ...SERVER_ADAPTERS,
  ...PORT_ADAPTERS,
  ...NETWORK_ADAPTERS,
  ...ROUTER_ADAPTERS,
  ...LOAD_BALANCER_ADAPTERS,
  ...STORAGE_ADAPTERS,
  ...SHARE_ADAPTERS,
  ...SECRET_ADAPTERS,
  ...DNS_ADAPTERS,
  ...STACK_ADAPTERS,
};

export const adapterFor = (kind: Kind): Adapter<CloudResource> => ADAPTERS[kind];
