// No watch shows a Secret that is created later, so the starter must look for it.
import { jest } from '@jest/globals';
import { pino } from 'pino';
import { SecretController } from '../../starter/secrets/controller.js';

const TEN_MINUTES = 600_000;

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test.each([
  ['kubeconfig', 'living', true],
  ['kubeconfig', 'rebuilt', true],
  ['kubeconfig', 'deleted', false],
  ['undo', 'deleted', true],
  ['credentials', 'deleted', true],
])('the missing Secret for the %s of a %s cluster is awaited: %s', async (purpose, state, is) => {
  const secrets = { look: jest.fn(async () => undefined), copies: { find: async () => undefined } };
  const settings = { grace: 5000, namespaces: [] };
  const log = pino({ level: 'silent' });
  const controller = new SecretController({} as any, secrets as any, settings, log, {} as any);
  const needs = { undo: [], kubeconfig: [], credentials: [] };

  controller.require(
    'team/shop',
    { ...needs, [purpose]: [{ namespace: 'team', name: 'missing' }] },
    { deleting: state === 'deleted', hasOpenTeardown: state !== 'living', protected: false },
  );
  await jest.advanceTimersByTimeAsync(TEN_MINUTES);

  expect(secrets.look).toHaveBeenCalled();
  expect(secrets.look.mock.calls.length > 1).toBe(is);
  controller.stop();
});
