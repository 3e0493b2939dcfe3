import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import type { Program } from '../../clients/programs/catalog.js';
import { ensureProgram } from '../../clients/programs/index.js';
import { UserError } from '../../model/util/errors.js';
import { PROGRAMS, type ProgramName } from '../support/programs.js';

const TEMPORAL = '/temporalio/cli/releases/download/v1.7.0/temporal_cli_1.7.0_linux_amd64.tar.gz';
const ETCD = '/etcd-io/etcd/releases/download/v3.6.5/etcd-v3.6.5-linux-amd64.tar.gz';
const KUBECTL = '/release/v1.34.3/bin/linux/amd64/kubectl';

// The local server is reached directly, whatever proxy this machine has.
process.env.no_proxy = '127.0.0.1';

let folder: string;
let served: Record<string, string | Buffer>;
let requests: string[];

const server = createServer(({ url = '' }, response) => {
  requests.push(url);
  response.writeHead(url in served ? 200 : 404).end(served[url]);
});

beforeAll(() => new Promise<void>((done) => server.listen(0, '127.0.0.1', done)));
afterAll(() => new Promise((done) => server.close(done)));
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'programs-'));
  served = {};
  requests = [];
});
afterEach(() => rmSync(folder, { recursive: true }));

/** The program comes from the local server, and has its real pins unless `pinned` is given. */
function ensure(
  name: ProgramName,
  { pinned = '', arch = 'amd64', path = join(folder, 'bin') } = {},
) {
  const real: Program = PROGRAMS[name];
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const local: Program = {
    ...real,
    sha256: pinned ? { 'linux/amd64': pinned } : real.sha256,
    release(platform) {
      const release = real.release(platform);
      return { ...release, url: origin + new URL(release.url).pathname };
    },
  };
  return ensureProgram(local, {
    env: { PATH: path, XDG_CACHE_HOME: join(folder, 'cache') },
    platform: { os: 'linux', arch },
  });
}

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
const saying = (word: string) => `#!/bin/sh\necho ${word}\n`;
const outputOf = (program: string) => execFileSync(program, { encoding: 'utf8' }).trim();
const cachedFiles = () =>
  readdirSync(join(folder, 'cache'), { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );

function writeProgram(path: string, text: string) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text, { mode: 0o755 });
  return join(folder, path);
}

function archiveOf(member: string) {
  writeProgram(join('build', member), saying('downloaded'));
  return execFileSync('tar', ['-czf', '-', '-C', join(folder, 'build'), member]);
}

function serve(path: string, content: string | Buffer = saying('downloaded')) {
  served[path] = content;
  return { pinned: sha256(content) };
}

test('a program on PATH is used as it is', async () => {
  const mine = writeProgram('bin/kubectl', saying('mine'));
  expect(await ensure('kubectl')).toBe(mine);
  expect(requests).toEqual([]);
});

test('a relative entry of PATH is passed over', async () => {
  const nearby = relative('.', dirname(writeProgram('nearby/kubectl', saying('nearby'))));
  const mine = writeProgram('bin/kubectl', saying('mine'));
  expect(await ensure('kubectl', { path: `${nearby}:${dirname(mine)}` })).toBe(mine);
  expect(outputOf(await ensure('kubectl', { ...serve(KUBECTL), path: nearby }))).toBe('downloaded');
});

test.each([
  ['temporal', TEMPORAL, 'temporal'],
  ['etcd', ETCD, 'etcd-v3.6.5-linux-amd64/etcd'],
  ['helm', '/helm-v4.2.0-linux-amd64.tar.gz', 'linux-amd64/helm'],
] as const)('%s is unpacked from its release archive', async (name, path, member) => {
  expect(outputOf(await ensure(name, serve(path, archiveOf(member))))).toBe('downloaded');
});

test('a download is made once, and nothing else is fetched', async () => {
  const first = await ensure('kubectl', serve(KUBECTL));
  expect(await ensure('kubectl')).toBe(first);
  expect(outputOf(first)).toBe('downloaded');
  expect(requests).toEqual([KUBECTL]);
});

test.each([
  ['kubectl', KUBECTL, () => saying('another')],
  ['temporal', TEMPORAL, () => archiveOf('temporal')],
] as const)('%s with another hash is refused, and nothing is kept', async (name, path, content) => {
  served[path] = content();
  const attempt = ensure(name);
  await expect(attempt).rejects.toThrow(
    `has the SHA-256 ${sha256(served[path])}, not the pinned ${PROGRAMS[name].sha256['linux/amd64']}`,
  );
  await expect(attempt).rejects.toBeInstanceOf(UserError);
  expect(cachedFiles()).toEqual([]);
});

test('a download that is missing is named', async () => {
  await expect(ensure('temporal')).rejects.toThrow(/linux_amd64\.tar\.gz: .*404/);
  expect(cachedFiles()).toEqual([]);
});

test('a platform that has no pin has no download', async () => {
  await expect(ensure('kubectl', { arch: 's390x' })).rejects.toThrow('no download for linux/s390x');
  expect(requests).toEqual([]);
});

test('conda-forge comes before a download', async () => {
  const packaged = writeProgram('package/kubectl', saying('packaged'));
  writeProgram(
    'bin/mamba',
    `#!/bin/sh\nPATH=/usr/bin:/bin\necho "$*" >${folder}/arguments\n` +
      `mkdir -p "$5/bin" && cp ${packaged} "$5/bin"\n`,
  );
  expect(outputOf(await ensure('kubectl'))).toBe('packaged');
  expect(readFileSync(join(folder, 'arguments'), 'utf8')).toContain(
    '--override-channels --channel conda-forge kubernetes-client=1.34.3',
  );
  expect(requests).toEqual([]);
});

test('a download stands in when conda-forge fails', async () => {
  writeProgram('bin/micromamba', '#!/bin/sh\nexit 1\n');
  expect(outputOf(await ensure('kubectl', serve(KUBECTL)))).toBe('downloaded');
});
