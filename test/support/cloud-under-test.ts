import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import type { CloudEntry } from './cloud-api.js';
import { startSimulator, type Simulator, type SimulatorOptions } from './simulator/index.js';

export type CloudUnderTest = {
  /** `demo` is where tests work. A real cloud has the other two only if its clouds.yaml does. */
  clouds: { demo: CloudEntry; neighbour: CloudEntry; admin: CloudEntry };
  /** Absent on a real cloud. */
  simulator?: Simulator;
  close(): Promise<void>;
};

/** Whether tests run on a real cloud, which cannot be given options or faults. */
export const onRealCloud = Boolean(process.env.OS_CLOUD);

/** The real cloud that `OS_CLOUD` names, or else a fresh simulator with these options. */
export async function cloudUnderTest(options?: SimulatorOptions): Promise<CloudUnderTest> {
  const { OS_CLOUD: name, OS_CLIENT_CONFIG_FILE: file } = process.env;
  if (!name) {
    const simulator = await startSimulator(options);
    return { clouds: simulator.clouds, simulator, close: simulator.close };
  }
  if (!file) throw new Error('OS_CLOUD is set, so OS_CLIENT_CONFIG_FILE must name a clouds.yaml');

  const { clouds } = parse(await readFile(file, 'utf8'), { merge: true });
  const entry = (wanted: string): CloudEntry => {
    if (!clouds?.[wanted]) throw new Error(`${file} has no cloud named ${wanted}`);
    return clouds[wanted];
  };
  return {
    clouds: {
      demo: entry(name),
      get neighbour() {
        return entry('neighbour');
      },
      get admin() {
        return entry('admin');
      },
    },
    close: async () => {},
  };
}
