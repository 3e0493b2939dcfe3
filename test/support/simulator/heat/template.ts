// Turns a HOT template into real simulated resources, and takes them away again.
import { randomUUID } from 'node:crypto';
import type { Scope } from '../cloud.js';
import { floatingIps } from '../neutron/floating-ips.js';
import { networks, subnets } from '../neutron/networks.js';
import { ports } from '../neutron/ports.js';
import type { Resource } from '../neutron/resource.js';
import { securityGroupRules, securityGroups } from '../neutron/security-groups.js';
import { createServerGroup } from '../nova/index.js';
import { refuse } from '../service.js';
import type { Row, Table } from '../table.js';

export type StackResource = {
  resource_name: string;
  resource_type: string;
  physical_resource_id: string;
  resource_status: string;
  /** Adopted through `external_id`, so not the stack's to delete. */
  borrowed: boolean;
};

type ResourceType = Pick<Resource, 'create' | 'remove'> & Partial<Pick<Resource, 'kind'>>;

/** Templates may name a network or a group instead of giving its ID. */
const idOf = (table: Table, reference: string) =>
  (table.get(reference) ?? table.all().find(({ name }) => name === reference))?.id ?? reference;

const TYPES: Record<string, ResourceType> = {
  'OS::Heat::None': { create: () => ({ id: randomUUID(), project_id: '' }), remove: () => {} },
  'OS::Neutron::Net': networks,
  'OS::Neutron::Subnet': {
    ...subnets,
    create: (scope, { network, network_id = network, ...fields }) =>
      subnets.create(scope, {
        ip_version: 4,
        ...fields,
        network_id: idOf(scope.db.network, network_id),
      }),
  },
  'OS::Neutron::Port': {
    ...ports,
    create: (scope, { network, network_id = network, ...fields }) =>
      ports.create(scope, {
        ...fields,
        network_id: idOf(scope.db.network, network_id),
        security_groups: fields.security_groups?.map((group: string) =>
          idOf(scope.db.securityGroup, group),
        ),
        fixed_ips: fields.fixed_ips?.map(({ subnet, ...ip }) => ({ subnet_id: subnet, ...ip })),
      }),
  },
  'OS::Neutron::SecurityGroup': {
    ...securityGroups,
    create(scope, { rules = [], ...fields }) {
      const group = securityGroups.create(scope, fields);
      for (const { remote_mode, ...rule } of rules) {
        if (remote_mode === 'remote_group_id') rule.remote_group_id ??= group.id;
        securityGroupRules.create(scope, {
          direction: 'ingress',
          ...rule,
          security_group_id: group.id,
        });
      }
      return group;
    },
  },
  'OS::Neutron::FloatingIP': {
    ...floatingIps,
    create: (scope, { floating_network, floating_network_id = floating_network, port_id }) =>
      floatingIps.create(scope, {
        floating_network_id: idOf(scope.db.network, floating_network_id),
        port_id,
      }),
  },
  'OS::Nova::ServerGroup': {
    kind: 'serverGroup',
    create: (scope, fields) => createServerGroup(scope, { policies: ['anti-affinity'], ...fields }),
    remove: ({ db }, group) => db.serverGroup.remove(group),
  },
};

export function validate(template: any): void {
  if (!template?.heat_template_version)
    refuse(400, 'Template format version not found.', 'InvalidTemplateVersion');
  for (const { type } of Object.values<any>(template.resources ?? {})) {
    if (!TYPES[type])
      refuse(400, `The Resource Type (${type}) could not be found.`, 'StackValidationFailed');
  }
}

/** Creates each resource after those that it refers to, and lists them in that order. */
export function createResources(scope: Scope, stack: Row, template: any): void {
  const created: StackResource[] = stack.hidden.resources;

  function resolve(value: any): any {
    if (Array.isArray(value)) return value.map(resolve);
    if (value === null || typeof value !== 'object') return value;
    if (value.get_resource) return ensure(value.get_resource);
    if (value.get_param) return stack.parameters[value.get_param];
    if (value.list_join) return resolve(value.list_join[1]).join(value.list_join[0]);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  }

  function ensure(name: string): string {
    const existing = created.find(({ resource_name }) => resource_name === name);
    if (existing) return existing.physical_resource_id;

    const {
      type,
      properties = {},
      depends_on = [],
      external_id,
    } = template.resources[name] ?? refuse(400, `The specified reference "${name}" is incorrect.`);
    [depends_on].flat().forEach(ensure);
    const { tags = [], ...fields } = resolve(properties);
    const generatedName = `${stack.stack_name}-${name}-${randomUUID().slice(-12)}`;
    const id = external_id
      ? resolve(external_id)
      : Object.assign(TYPES[type]!.create(scope, { name: generatedName, ...fields }), { tags }).id;
    created.push({
      resource_name: name,
      resource_type: type,
      physical_resource_id: id,
      resource_status: external_id ? 'CHECK_COMPLETE' : 'CREATE_COMPLETE',
      borrowed: Boolean(external_id),
    });
    return id;
  }

  Object.keys(template.resources ?? {}).forEach(ensure);
}

/** Throws the first refusal. A resource that is already gone counts as deleted. */
export function deleteResources(scope: Scope, stack: Row): void {
  for (const resource of (stack.hidden.resources as StackResource[]).toReversed()) {
    const { kind, remove } = TYPES[resource.resource_type]!;
    const row = kind && scope.db[kind].get(resource.physical_resource_id);
    // This status stays if the delete is refused.
    resource.resource_status = 'DELETE_FAILED';
    if (row && !resource.borrowed) remove(scope, row);
    resource.resource_status = 'DELETE_COMPLETE';
  }
}
