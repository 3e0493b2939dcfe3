import type { Kube } from '../clients/kubernetes/kube.js';
import type { Logger } from '../clients/telemetry/log.js';
import type { Settings } from '../model/settings.js';
import type { Cache } from './cache.js';
import type { Guards } from './guards.js';
import type { SecretGuards } from './secret-guards.js';
import type { SecretKeeper } from './secret-keeper.js';
import type { Teardowns } from './teardowns.js';

export interface Parts {
  kube: Kube;
  log: Logger;
  settings: Settings;
  cache: Cache;
  guards: Guards;
  secrets: SecretGuards;
  keeper: SecretKeeper;
  teardowns: Teardowns;
}
