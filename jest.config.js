const { END_TO_END, JANITOR_DIR, KOPF_DIRS, MANAGERS_DIR, OS_CLOUD } = process.env;
const isNamed = (folder) => process.argv.some((arg) => arg.startsWith(folder));

export const project = {
  testMatch: ['**/*.test.ts'],
  testEnvironment: '<rootDir>/test/support/jest-environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: {
    'clients/kubernetes/library\\.ts$': '<rootDir>/test/support/jest-bundle.js',
    '^.+\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }],
  },
};

/** With these in place of the servers and the bin, a scenario runs inside Jest. */
const IN_MEMORY = {
  '^@temporalio/(activity|client|worker|workflow)$': '<rootDir>/test/in-memory/temporal/$1.ts',
  '/(bin|heap|shared-servers|workload-cluster)\\.js$': '<rootDir>/test/in-memory/$1.ts',
};

export const variantsAreEndToEnd = Boolean(END_TO_END || OS_CLOUD);

export const variants = {
  ...project,
  roots: ['<rootDir>/test/variants'],
  moduleNameMapper: { ...(!variantsAreEndToEnd && IN_MEMORY), ...project.moduleNameMapper },
};

const others = {
  ...project,
  roots: ['<rootDir>/test'],
  testPathIgnorePatterns: [
    '<rootDir>/test/variants/',
    // These install from the registry and take minutes: `npm run test:package` runs them.
    '<rootDir>/test/package/',
    // These take minutes too: `npm run test:outages` runs them.
    '<rootDir>/test/outages/',
    // These need the real managers and a real cloud: `npm run test:openstack` says when it lacks them.
    ...(MANAGERS_DIR && OS_CLOUD ? [] : ['<rootDir>/test/managers/']),
    // This needs kopf's source: see test/lab/README.md.
    ...(KOPF_DIRS ? [] : ['<rootDir>/test/kopf/']),
    // This needs the janitor's source. If it is asked for by name, it fails and says so.
    ...(JANITOR_DIR || isNamed('test/janitor') ? [] : ['<rootDir>/test/janitor/']),
  ],
};

export const limits = {
  // A scenario often waits, so it takes three files at a time to keep two cores busy.
  maxWorkers: 3,
  maxConcurrency: 6,
  // On a busy machine a worker needs more than the default half second to exit.
  workerGracefulExitTimeout: 5000,
  // Every wait has a shorter limit of its own, which says what it was waiting for.
  testTimeout: 15 * 60_000,
};

export default {
  ...limits,
  projects: [variants, others],
  testSequencer: '<rootDir>/test/support/jest-sequencer.js',
  globalSetup: '<rootDir>/test/support/jest-setup.js',
  globalTeardown: '<rootDir>/test/support/jest-teardown.js',
};
