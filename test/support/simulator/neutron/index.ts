import { ok, pecanNotFound, Refusal, refuse, routes } from '../service.js';
import type { Request, ServiceDefinition } from '../service.js';
import { floatingIps, portForwardingRoutes } from './floating-ips.js';
import { networks, subnets } from './networks.js';
import { ports } from './ports.js';
import { rbacPolicies } from './rbac-policies.js';
import { standardRoutes } from './resource.js';
import { routerActionRoutes, routers } from './routers.js';
import { securityGroupRules, securityGroups } from './security-groups.js';
import { subportRoutes, trunks } from './trunks.js';

const RESOURCES = [
  networks,
  subnets,
  routers,
  ports,
  trunks,
  securityGroups,
  securityGroupRules,
  floatingIps,
  rbacPolicies,
];
const NO_SUCH_PATH = new Refusal(404, 'The resource could not be found.');

const extensions = ({ cloud: { knobs } }: Request) =>
  [
    'allowed-address-pairs',
    'external-net',
    'extraroute',
    'extraroute-atomic',
    'fip-port-details',
    'pagination',
    'port-security',
    'port-security-groups-filtering',
    'rbac-policies',
    'revision-if-match',
    'router',
    'security-group',
    'standard-attr-description',
    'standard-attr-revisions',
    'standard-attr-tag',
    ...(knobs.ignoreFilters ? [] : ['empty-string-filtering', 'filter-validation']),
    ...(knobs.trunks ? ['trunk', 'trunk-details'] : []),
  ].map((alias) => ({ alias, name: alias, description: '', links: [] }));

const extensionRoutes = routes(undefined, {
  'GET /extensions': (request) => ok({ extensions: extensions(request) }),
  'GET /extensions/:alias': (request) =>
    ok({
      extension:
        extensions(request).find(({ alias }) => alias === request.params.alias) ??
        refuse(404, `Extension with alias ${request.params.alias} does not exist`),
    }),
});

const errorBody = ({ type, message }: Refusal) => ({ NeutronError: { type, message, detail: '' } });

export const neutron: ServiceDefinition = {
  name: 'network',
  base: /^\/v2\.0/,
  versions: { status: 200, id: 'v2.0', path: '/v2.0' },
  routes: [
    ...RESOURCES.flatMap(standardRoutes),
    ...routerActionRoutes,
    ...subportRoutes,
    ...portForwardingRoutes,
    ...extensionRoutes,
  ],
  admit({ cloud, url, base }) {
    if (!cloud.knobs.trunks && url.startsWith(`${base}/trunks`)) throw NO_SUCH_PATH;
  },
  errorBody,
  wrongPath: (_, hasVersion) => (hasVersion ? ok(errorBody(NO_SUCH_PATH), 404) : pecanNotFound()),
};
