// The flags that several commands have.
import { Option } from 'commander';
import { CAUSES } from '../model/teardown/waits.js';
import { collect, onlyOnce, output, someOf } from './flags.js';

export const option = (flags: string, help: string): Option => new Option(flags, help);
export const repeatable = (flags: string, help: string): Option =>
  option(flags, help).argParser(collect);
export const uid = (): Option =>
  option('--uid <uid>', 'the Cluster UID, if several Clusters had this name');
export const reason = (): Option => option('--reason <text>', 'why, for the record');
export const osCloud = (help: string): Option =>
  option('--os-cloud <name>', help).argParser(onlyOnce);
export const yes = (): Option => option('-y, --yes', 'do not ask');
export const cause = (): Option =>
  option(
    '--cause <causes>',
    'only teardowns that are blocked by these, such as finalizer,hook',
  ).argParser(someOf(CAUSES));
export const dead = (): Option =>
  repeatable('--dead <cluster>', 'this cluster is dead, although its servers still exist');
export const everyNamespace = (): Option => option('-A, --all-namespaces', 'every namespace');
export const selector = (): Option =>
  option('-l, --selector <labels>', 'the Clusters with these labels').argParser(onlyOnce);
export const confirmProject = (): Option =>
  option('--confirm-project <id>', "confirm that this is the cluster's project");
export const credentials = (): Option =>
  option(
    '--credentials <namespace/secret>',
    "use this Secret in place of the cluster's own",
  ).argParser(onlyOnce);
export const substitutes = (): Option[] => [
  credentials().conflicts('osCloud'),
  osCloud('use this cloud of your own clouds.yaml'),
  confirmProject(),
];

export const overrides = (): Option[] => [
  repeatable('--release <finalizer>', 'remove this finalizer when that is safe, or skip this hook'),
  repeatable(
    '--leave <id>',
    'do not delete this resource or what it blocks, or skip this OpenStack service',
  ),
  repeatable('--delete <id>', 'delete this resource, which is unproven or kept by a policy'),
  option('--approve', 'tear the cluster down, although it is protected or in its undo window'),
];
export const retry = (): Option => option('--retry', 'try again now');
export const reportFormats = (): Option =>
  output(['text', 'wide', 'json', 'yaml', 'markdown', 'name']);
