import type { Scope } from '../cloud.js';
import { ok, refuse, routes, sent } from '../service.js';
import type { Row } from '../table.js';
import { ports } from './ports.js';
import { find, findForWrite, newRow, revise, view, type Resource } from './resource.js';

function requireFree(scope: Scope, portId: string): void {
  find(scope, ports, portId);
  if (['parent', 'subport'].some((index) => scope.db.trunk.where(index, portId).length > 0)) {
    refuse(409, `Port ${portId} is in use by another trunk.`, 'TrunkPortInUse');
  }
}

const isBound = ({ db }: Scope, portId: string) => db.port.get(portId)?.hidden.bound;

export const trunks: Resource = {
  kind: 'trunk',
  key: 'trunk',
  type: 'Trunk',
  filters: ['port_id', 'status', 'admin_state_up'],

  create(scope, fields) {
    [fields, ...(fields.sub_ports ?? [])].forEach(({ port_id }) => requireFree(scope, port_id));
    if (isBound(scope, fields.port_id)) {
      refuse(
        409,
        `Port ${fields.port_id} is currently in use and is not eligible for use as a parent port.`,
        'ParentPortInUse',
      );
    }
    const defaults = { name: '', admin_state_up: true, status: 'DOWN', sub_ports: [] };
    return scope.db.trunk.add(newRow(scope, defaults, fields));
  },

  remove(scope, trunk) {
    if (!trunk.admin_state_up)
      refuse(409, `Trunk ${trunk.id} is currently disabled.`, 'TrunkDisabled');
    if (isBound(scope, trunk.port_id))
      refuse(409, `Trunk ${trunk.id} is currently in use.`, 'TrunkInUse');
    scope.db.trunk.remove(trunk);
  },
};

function setSubports(scope: Scope, trunk: Row, sub_ports: unknown[]) {
  revise(scope, 'trunk', trunk, { sub_ports });
  return ok(view(scope, trunks, trunk));
}

export const subportRoutes = routes('trunk', {
  'GET /trunks/:id/get_subports': (request) =>
    ok({ sub_ports: find(request, trunks, request.params.id!).sub_ports }),
  'PUT /trunks/:id/add_subports': (request) => {
    const trunk = findForWrite(request, trunks);
    const added = sent(request, 'sub_ports');
    added.forEach(({ port_id }) => requireFree(request, port_id));
    return setSubports(request, trunk, [...trunk.sub_ports, ...added]);
  },
  'PUT /trunks/:id/remove_subports': (request) => {
    const trunk = findForWrite(request, trunks);
    const removed = sent(request, 'sub_ports').map(({ port_id }) => port_id);
    for (const id of removed) {
      if (!trunk.sub_ports.some(({ port_id }) => port_id === id)) {
        refuse(404, `SubPort ${id} cannot be found on trunk ${trunk.id}.`, 'SubPortNotFound');
      }
    }
    return setSubports(
      request,
      trunk,
      trunk.sub_ports.filter(({ port_id }) => !removed.includes(port_id)),
    );
  },
});
