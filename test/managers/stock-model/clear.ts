import type { CloudApi } from '../../support/cloud-api.js';
import { Resource } from '../../support/world/index.js';
import { holdingsOf, removeAllBut, type Holding } from '../whole/holdings.js';

/** Undoes the links between resources that would make a delete fail. It deletes nothing. */
async function untangle(api: CloudApi) {
  for (const { kind, id, body } of await holdingsOf(api)) {
    if (kind === 'server')
      await api.request('compute', 'POST', `/servers/${id}/action`, { unlock: null });
    if (kind === 'port' && body.security_groups.length > 0)
      await api.request('network', 'PUT', `/ports/${id}`, { port: { security_groups: [] } });
    if (kind === 'trunk' && !body.admin_state_up)
      await api.put('network', `/trunks/${id}`, { trunk: { admin_state_up: true } });
    if (kind === 'trunk' && body.sub_ports.length > 0 && !/^shop-/.test(body.name))
      await api.put('network', `/trunks/${id}/remove_subports`, { sub_ports: body.sub_ports });
    if (kind === 'router') await new Resource(api, 'router', id, body.name).detachSubnets();
  }
}

/** Removes what it can. A write may have tied a resource to a kept one, or left it for an admin to remove. */
export async function clear(api: CloudApi, kept: Holding[]) {
  await untangle(api);
  await removeAllBut(api, kept, (it) => it.remove(60_000).catch(() => {}));
}
