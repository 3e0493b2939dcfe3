// The commands and their help. Each loads its code only when it runs, which keeps the quick ones quick.
import { POLICIES } from '../model/settings/published.js';
import { SETTING_NAMES, type SettingName } from '../model/settings/settings.js';
import { DELETION_ORDER } from '../model/teardown/steps.js';
import { STATES } from '../model/teardown/workflow.js';
import { duration, onlyOnce, output, someOf, time } from './flags.js';
import {
  cause,
  dead,
  everyNamespace,
  option,
  overrides,
  reason,
  repeatable,
  reportFormats,
  retry,
  selector,
  substitutes,
  uid,
  yes,
} from './options.js';
import type { TakenFlags } from './unused-flags.js';

type Handler = (flags: never, ...clusters: string[]) => Promise<number>;

export interface Spec extends TakenFlags {
  usage: string;
  summary: string;
  examples: string[];
  load: () => Promise<Handler>;
}

const CLOUD_ACCESS: SettingName[] = [
  'allowedEndpoints',
  'caCerts',
  'cloudConcurrency',
  'cloudTimeout',
];

export const COMMANDS: Spec[] = [
  {
    usage: 'plan [cluster]',
    summary: 'Show what a teardown would delete and keep, and what would block it. Changes nothing',
    options: [
      everyNamespace(),
      selector(),
      ...substitutes(),
      ...overrides(),
      uid(),
      reportFormats(),
    ],
    settings: POLICIES,
    alsoUses: [
      ...CLOUD_ACCESS,
      'namespaces',
      'protectSelector',
      'undoWindow',
      'undoMinAge',
      'skipAlreadyDeleting',
    ],
    readOnly: true,
    examples: ['plan team-a/shop', 'plan shop -n team-a --volumes delete', 'plan -A'],
    load: async () => (await import('./commands/plan.js')).plan,
  },
  {
    usage: 'start [cluster]',
    summary: 'Finish the deletion of a stuck cluster, with or without our finalizer',
    options: [
      yes(),
      option('--detach', 'do not wait; the installed worker runs the teardown').conflicts(
        'osCloud',
      ),
      option('--take-over', 'run the teardown here, although an installation has it').conflicts(
        'detach',
      ),
      ...substitutes(),
      retry(),
      ...overrides(),
      option(
        '--from <plan>',
        'delete the resources that you chose in this file, made by `orphans -o csv` or `-o json`',
      ).conflicts([
        'detach',
        'takeOver',
        'confirmProject',
        'credentials',
        'release',
        'approve',
        'uid',
      ]),
      dead(),
      uid(),
      reason(),
      reportFormats(),
    ],
    settings: [...POLICIES, 'grace'],
    alsoUses: [
      ...CLOUD_ACCESS,
      'namespaces',
      'observe',
      'protectSelector',
      'blockedAfter',
      'taskQueue',
    ],
    takesContexts: true,
    examples: [
      'start team-a/shop',
      'start team-a/shop --os-cloud prod --yes',
      'start --from leftovers.csv',
    ],
    load: async () => (await import('./commands/start.js')).start,
  },
  {
    usage: 'status <cluster>',
    summary: "Show a teardown's progress, blockers and result",
    options: [
      option('-w, --watch', 'show each change until the teardown ends').conflicts('wait'),
      option('--wait', 'wait until it ends or needs a person; the exit status says which'),
      option('--fail-if-kept', 'with --wait: exit with 6 if the cluster left anything on purpose'),
      option('--timeout <duration>', 'wait or watch no longer than this').argParser(duration),
      uid(),
      reportFormats(),
    ],
    readOnly: true,
    examples: ['status team-a/shop --watch', 'status team-a/shop --wait --timeout 30m -o json'],
    load: async () => (await import('./commands/status.js')).status,
  },
  {
    usage: 'list',
    summary: 'List the teardowns on record, in every namespace unless -n is given',
    options: [
      option('--state <states>', 'only these, such as blocked,leftovers').argParser(
        someOf(STATES.filter((state) => state !== 'planned')),
      ),
      cause(),
      everyNamespace(),
      selector(),
      option('--group', 'one row for each blocker, with the clusters that it blocks'),
      option('--since <time>', 'under way at or after this date (UTC) or age').argParser(time),
      option('--until <time>', 'under way before this date (UTC) or age').argParser(time),
      reportFormats(),
    ],
    alsoUses: ['namespaces'],
    readOnly: true,
    examples: [
      'list --state blocked',
      'list --group',
      'list --since 2026-03-01 --until 2026-04-01 -o markdown',
    ],
    load: async () => (await import('./commands/list.js')).list,
  },
  {
    usage: 'resolve [clusters...]',
    summary: 'Record a decision that lets a teardown continue',
    options: [
      retry(),
      ...overrides(),
      ...substitutes(),
      everyNamespace(),
      selector(),
      cause(),
      yes(),
      uid(),
      reason(),
    ],
    alsoUses: [...CLOUD_ACCESS, 'namespaces'],
    examples: [
      'resolve team-a/shop --release example.com/backup --reason "add-on was removed"',
      'resolve -A --cause finalizer --release example.com/backup',
      'resolve --retry -l env=dev',
    ],
    load: async () => (await import('./commands/resolve.js')).resolve,
  },
  {
    usage: 'undo [clusters...]',
    summary: 'Bring back clusters that were deleted by mistake, with the same servers',
    options: [everyNamespace(), selector(), yes(), reason()],
    alsoUses: ['namespaces'],
    examples: ['undo team-a/shop', 'undo -A --reason "bad prune"'],
    load: async () => (await import('./commands/undo.js')).undo,
  },
  {
    usage: 'cancel [clusters...]',
    summary: 'Stop teardowns until somebody runs `resume` or `start`',
    options: [
      everyNamespace(),
      selector(),
      option('--pause', 'also pause the Clusters, so that Cluster API and CAPO stop too'),
      uid(),
      reason(),
    ],
    alsoUses: ['namespaces'],
    examples: ['cancel team-a/shop --reason "volumes are being copied"', 'cancel -A --pause'],
    load: async () => (await import('./commands/cancel.js')).cancel,
  },
  {
    usage: 'resume [clusters...]',
    summary: 'Undo `cancel`: unpause the Clusters, and let their teardowns continue',
    options: [
      everyNamespace(),
      selector(),
      option('--only-living', 'only unpause the Clusters that are not being deleted'),
      yes(),
      reason(),
    ],
    alsoUses: ['namespaces'],
    examples: ['resume team-a/shop', 'resume -A --only-living'],
    load: async () => (await import('./commands/cancel.js')).resume,
  },
  {
    usage: 'orphans',
    summary: 'List what deleted clusters have left or kept in OpenStack. Changes nothing',
    options: [
      repeatable('--os-cloud <name>', 'a cloud in your clouds.yaml; repeat it for more')
        .env('OS_CLOUD')
        .makeOptionMandatory(),
      option('--all-projects', 'search every project in which the user has a role'),
      option('--cluster <cluster>', 'only this one, as NAMESPACE/NAME or NAME').argParser(onlyOnce),
      option('--kind <kinds>', 'only these, such as volume,snapshot').argParser(
        someOf([...DELETION_ORDER, 'backup', 'listener', 'pool']),
      ),
      option(
        '--older-than <duration>',
        'only what was left longer ago; a cluster with anything newer counts as alive',
      )
        .argParser(duration)
        .default(3_600_000, '1h'),
      option('--mark', "with -o csv: mark for deletion all that is plainly a deleted cluster's"),
      dead(),
      output(['text', 'wide', 'csv', 'json', 'yaml', 'markdown']),
    ],
    settings: ['volumes', 'serviceFloatingIps'],
    alsoUses: [...POLICIES, ...CLOUD_ACCESS],
    takesContexts: true,
    examples: [
      'orphans --os-cloud prod --context east --context west',
      'orphans --os-cloud prod --cluster team-a/shop -o wide',
      'orphans --os-cloud prod --older-than 90d --mark -o csv > leftovers.csv',
    ],
    load: async () => (await import('./commands/orphans.js')).orphans,
  },
  {
    usage: 'run',
    summary: 'Run a starter and a worker in one process',
    settings: SETTING_NAMES,
    examples: ['run --namespaces team-a --observe', 'run --config settings.yaml'],
    load: async () => (await import('./commands/daemons.js')).daemon('run'),
  },
  {
    usage: 'starter',
    summary:
      'Add our finalizer (the guard) to clusters, and start a teardown for each deleted one. Needs TEMPORAL_ADDRESS',
    settings: SETTING_NAMES,
    examples: ['starter --all-namespaces'],
    load: async () => (await import('./commands/daemons.js')).daemon('starter'),
  },
  {
    usage: 'worker',
    summary: 'Run the steps of teardowns. Needs TEMPORAL_ADDRESS',
    options: [
      option('--exit-when-idle [duration]', 'exit after this long without work')
        .preset('30s')
        .argParser(duration),
    ],
    settings: SETTING_NAMES,
    examples: ['worker --config settings.yaml --exit-when-idle'],
    load: async () => (await import('./commands/daemons.js')).daemon('worker'),
  },
  {
    usage: 'doctor',
    summary: 'Check the connections to Kubernetes, Temporal and OpenStack. Changes nothing',
    options: [output(['text', 'json', 'yaml'])],
    settings: ['namespaces', 'selector'],
    alsoUses: [
      ...CLOUD_ACCESS,
      'allNamespaces',
      'ignore',
      'skipAlreadyDeleting',
      'protectSelector',
      'undoWindow',
      'undoMinAge',
      'volumes',
      'credentials',
      'taskQueue',
    ],
    readOnly: true,
    examples: ['doctor', 'doctor --config settings.yaml -n team-a'],
    load: async () => (await import('./commands/doctor.js')).doctor,
  },
  {
    usage: 'unguard [cluster]',
    summary: 'Remove our finalizers from one cluster or all. Run it before you uninstall',
    options: [
      everyNamespace(),
      option('--dry-run', 'only show what would change'),
      option('--force', 'cancel the teardowns that are under way'),
      reason(),
    ],
    examples: ['unguard --dry-run', 'unguard team-a/shop'],
    load: async () => (await import('./commands/unguard.js')).unguard,
  },
];
