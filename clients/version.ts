import { createRequire } from 'node:module';

export const VERSION = (
  createRequire(import.meta.url)('capo-teardown/package.json') as { version: string }
).version;

export const USER_AGENT = `capo-teardown/${VERSION}`;
