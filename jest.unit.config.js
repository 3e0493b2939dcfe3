// `npm run test:unit`: no server, no build and no download. `npm test` runs these tests too.
import config from './jest.config.js';

export default {
  ...config,
  roots: ['<rootDir>/test/unit'],
  globalSetup: undefined,
  globalTeardown: undefined,
  testTimeout: 30_000,
};
