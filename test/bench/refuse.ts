// Gives the product's readers one input that is past a limit, and prints what the refusal cost.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { decodeRecord } from '../../records/store.js';
import { accessInSecret } from '../../clients/openstack/clouds-yaml.js';
import { parseKubeconfig } from '../../clients/workload/kubeconfig.js';
import { fileWith, open, read } from '../support/log-in.js';

const [name, entry] = process.argv.slice(2);
const secretWith = (text: string) => () =>
  accessInSecret({ 'clouds.yaml': Buffer.from(text).toString('base64') }, 'a/b', 'openstack');
const aliases = Array.from({ length: 32 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);

async function listingOfPorts() {
  const session = await open(read(fileWith(JSON.parse(entry))));
  return () => session.list('network', '/ports', 'ports');
}

function packedRecord() {
  // Gzip streams can be joined. These unpack to 1 GB.
  const packed = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1e6))));
  const binaryData = { 'record.json.gz': packed.toString('base64') };
  return () => decodeRecord({ metadata: { name: 'r' }, binaryData } as any);
}

const INPUTS: Record<string, () => unknown> = {
  size: () => secretWith(`x: ${'y'.repeat(1_000_000)}`),
  depth: () => secretWith(`x: ${'['.repeat(250_000)}`),
  tokens: () => secretWith(`x: ${']'.repeat(250_000)}`),
  aliases: () => secretWith(['a0: &a0 []', ...aliases].join('\n')),
  kubeconfig: () => () => parseKubeconfig(Buffer.alloc(1_000_000, '[')),
  record: packedRecord,
  listing: listingOfPorts,
};

const attempt = (await INPUTS[name]()) as () => unknown;
const [began, before] = [performance.now(), process.memoryUsage.rss()];
await assert.rejects(async () => attempt(), /limit|more than|larger|damaged|over /i);
const milliseconds = performance.now() - began;
const megabytes = Math.max(0, process.resourceUsage().maxRSS * 1024 - before) / 1e6;
console.log(JSON.stringify({ milliseconds, megabytes }));
process.exit();
