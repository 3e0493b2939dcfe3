import { Installation } from '../../support/product.js';
import type { Management } from './managers.js';

/** The product for a whole management cluster, with its own timings and not the test bed's short ones. */
export function installBeside({ kube }: Management, temporalAddress: string, settings = {}) {
  return new Installation({
    kube,
    temporalAddress,
    settings: { allNamespaces: true, grace: undefined, blockedAfter: undefined, ...settings },
  });
}
