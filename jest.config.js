const { MANAGERS_DIR, OS_CLOUD } = process.env;

export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: [
    // These install from the registry and take minutes: `npm run test:package` runs them.
    '<rootDir>/test/package/',
    // These take minutes too: `npm run test:outages` runs them.
    '<rootDir>/test/outages/',
    // These need the real managers and a real cloud: `npm run test:openstack` says when it lacks them.
    ...(MANAGERS_DIR && OS_CLOUD ? [] : ['<rootDir>/test/managers/']),
  ],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '^.+\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  globalSetup: '<rootDir>/test/support/jest-setup.js',
  globalTeardown: '<rootDir>/test/support/jest-teardown.js',
  // Scenarios mostly wait, so two files at a time pay off even on two cores.
  maxWorkers: 2,
  maxConcurrency: 6,
  // On a busy machine a worker needs more than the default half second to exit.
  workerGracefulExitTimeout: 5000,
  // Every wait has a shorter limit of its own, which says what it was waiting for.
  testTimeout: 15 * 60_000,
};
