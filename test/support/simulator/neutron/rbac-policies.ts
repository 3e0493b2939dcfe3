import type { Scope } from '../cloud.js';
import { refuse } from '../service.js';
import { newRow, type Resource } from './resource.js';

/** They are only stored: the other project is shown nothing more. */
export const rbacPolicies: Resource = {
  kind: 'rbacPolicy',
  key: 'rbac_policy',
  type: 'RbacPolicy',
  filters: ['object_id', 'object_type', 'action', 'target_tenant'],

  create(scope, fields) {
    const { db } = scope;
    if (!db.network.get(fields.object_id) && !db.securityGroup.get(fields.object_id))
      refuse(404, `${fields.object_type} ${fields.object_id} could not be found.`);
    return db.rbacPolicy.add(newRow(scope, {}, fields));
  },

  remove: ({ db }, policy) => db.rbacPolicy.remove(policy),
};

export function dropPoliciesOf({ db }: Pick<Scope, 'db'>, id: string): void {
  db.rbacPolicy.where('object', id).forEach((policy) => db.rbacPolicy.remove(policy));
}
