// What the simulator remembers for tests to judge. Every `seq` comes from one counter, so calls,
// effects and vanishings can be put in one order.
import type { Service } from '../cloud-api.js';
import type { Kind } from './cloud.js';

let seq = 0;

/** One counter for the whole process, so that other logs can join the same order. */
export const nextSeq = () => ++seq;

export type Call = {
  /** When it arrived. */
  seq: number;
  time: number;
  /** `product` is anything that does not send the tests' User-Agent. */
  caller: 'product' | 'tests';
  /** The token's project. */
  projectId: string | undefined;
  region: string;
  service: Service;
  method: string;
  /** From the service's root, without the query: `/v2.0/ports/<id>`. */
  path: string;
  query: string;
  /** Any method but GET and HEAD, logins apart. */
  write: boolean;
  /** What a write was aimed at. `projectId` is its owner, if it existed. */
  target?: { kind: Kind; id: string; action: 'create' | 'update' | 'delete'; projectId?: string };
  /** What a write sent. */
  body?: any;
  /** The cloud accepted the write and acted on it, whatever the caller was then told. */
  tookEffect: boolean;
  /** When the cloud handled it. Absent if a fault kept it away. */
  handledSeq?: number;
  /** What the caller was told. Absent until then, and for a reset or a hang. */
  status?: number;
  /** An interceptor replaced the reply. */
  faulted: boolean;
};

export type Vanishing = {
  seq: number;
  time: number;
  kind: Kind;
  id: string;
  name: string;
  projectId: string;
  region: string | undefined;
  /** The call that led to it, perhaps long before, and perhaps aimed at its parent. */
  cause: Call | undefined;
};

/** A request that reached the listener that is in no catalog. */
export type ForeignCall = { method: string; url: string; headers: Record<string, any> };
