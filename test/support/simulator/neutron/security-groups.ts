import type { Scope } from '../cloud.js';
import { omit, refuse } from '../service.js';
import type { Row } from '../table.js';
import { dropPoliciesOf } from './rbac-policies.js';
import { find, newRow, revise, type Resource } from './resource.js';

function addGroup(scope: Scope, fields: any): Row {
  const group = scope.db.securityGroup.add(
    newRow(scope, { name: '', stateful: true, shared: false }, fields),
  );
  const owner = { ...scope, projectId: group.project_id };
  for (const ethertype of ['IPv4', 'IPv6']) {
    const rule = { security_group_id: group.id, ethertype };
    securityGroupRules.create(owner, { ...rule, direction: 'egress' });
    if (group.name === 'default') {
      securityGroupRules.create(owner, {
        ...rule,
        direction: 'ingress',
        remote_group_id: group.id,
      });
    }
  }
  return group;
}

/** Made on first use, as Neutron does. */
export function defaultGroup(scope: Scope, projectId = scope.projectId): Row {
  const fields = { name: 'default', description: 'Default security group', project_id: projectId };
  return scope.db.securityGroup.where('name', `${projectId} default`)[0] ?? addGroup(scope, fields);
}

export const securityGroups: Resource = {
  kind: 'securityGroup',
  key: 'security_group',
  type: 'SecurityGroup',
  filters: ['shared', 'stateful'],
  beforeList: (scope) => defaultGroup(scope),
  derived: ({ db }, group) => ({
    security_group_rules: db.securityGroupRule
      .where('group', group.id)
      .map((rule) => omit(rule, 'hidden')),
  }),

  create(scope, fields) {
    if (fields.name === 'default') {
      refuse(409, 'Default security group already exists.', 'SecurityGroupDefaultAlreadyExists');
    }
    defaultGroup(scope);
    return addGroup(scope, fields);
  },

  remove(scope, group) {
    const { db } = scope;
    if (db.port.where('securityGroup', group.id).length > 0) {
      refuse(409, `Security Group ${group.id} in use.`, 'SecurityGroupInUse');
    }
    if (group.name === 'default' && !scope.admin) {
      refuse(
        409,
        'Insufficient rights for removing default security group.',
        'SecurityGroupCannotRemoveDefault',
      );
    }
    // Other groups' rules that name this one go too, without a word.
    for (const index of ['group', 'remote']) {
      db.securityGroupRule
        .where(index, group.id)
        .forEach((rule) => db.securityGroupRule.remove(rule));
    }
    dropPoliciesOf({ db }, group.id);
    db.securityGroup.remove(group);
  },
};

export const securityGroupRules: Resource = {
  kind: 'securityGroupRule',
  key: 'security_group_rule',
  type: 'SecurityGroupRule',
  filters: ['security_group_id', 'remote_group_id', 'direction', 'ethertype', 'protocol'],

  create(scope, fields) {
    const group = find(scope, securityGroups, fields.security_group_id);
    if (fields.remote_group_id) find(scope, securityGroups, fields.remote_group_id);
    const defaults = {
      ethertype: 'IPv4',
      protocol: null,
      port_range_min: null,
      port_range_max: null,
      remote_ip_prefix: null,
      remote_group_id: null,
      remote_address_group_id: null,
      normalized_cidr: fields.remote_ip_prefix ?? null,
    };
    revise(scope, 'securityGroup', group, {});
    return scope.db.securityGroupRule.add(newRow(scope, defaults, fields));
  },

  remove: ({ db }, rule) => db.securityGroupRule.remove(rule),
};
