import type { Resource } from '../world/resources.js';
import type { Simulator } from './index.js';
import type { Interceptor } from './intercept.js';

/** The cloud does not answer the delete of this resource until the returned function is called. */
export function delayDelete(simulator: Simulator, { id }: Resource, answer?: Interceptor) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const asked = new Promise<void>((resolve) =>
    simulator.intercept(
      async (...call) => {
        resolve();
        await released;
        return answer?.(...call);
      },
      { write: true, id, ...(answer && { times: 1 }) },
    ),
  );
  return Object.assign(release, { asked });
}
