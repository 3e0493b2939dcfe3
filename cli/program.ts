// The commands and their help. Each loads its code only when it runs, which keeps the quick ones quick.
import { Command, Option } from 'commander';
import { VERSION } from '../clients/version.js';
import { SETTING_NAMES, type SettingName } from '../model/settings/settings.js';
import { collect, duration, output, settingOptions, time } from './flags.js';

type Handler = (flags: never, cluster: string | undefined) => Promise<number>;

interface Spec {
  usage: string;
  summary: string;
  options?: Option[];
  /** The settings that its help shows. */
  settings?: SettingName[];
  examples: string[];
  load: () => Promise<Handler>;
}

const option = (flags: string, help: string): Option => new Option(flags, help);
const repeatable = (flags: string, help: string): Option => option(flags, help).argParser(collect);
const uid = (): Option =>
  option('--uid <uid>', 'the Cluster UID, if several Clusters had this name');
const reason = (): Option => option('--reason <text>', 'why, for the record');
const osCloud = (help: string): Option => option('--os-cloud <name>', help);
const everyNamespace = (): Option => option('-A, --all-namespaces', 'every namespace');
const selector = (): Option => option('-l, --selector <labels>', 'the Clusters with these labels');
const confirmProject = (): Option =>
  option('--confirm-project <id>', "confirm that this is the cluster's project");
const credentials = (): Option =>
  option('--credentials <namespace/secret>', "use this Secret in place of the cluster's own");
const substitutes = (): Option[] => [
  credentials().conflicts('osCloud'),
  osCloud('use this cloud of your own clouds.yaml'),
  confirmProject(),
];

const overrides = (): Option[] => [
  repeatable('--release <finalizer>', 'remove this finalizer when that is safe, or skip this hook'),
  repeatable(
    '--leave <id>',
    'do not delete this resource or what it blocks, or skip this OpenStack service',
  ),
  repeatable('--delete <id>', 'delete this resource, which is unproven or kept by a policy'),
];

const POLICIES: SettingName[] = [
  'volumes',
  'includeShares',
  'dnsRecords',
  'serviceFloatingIps',
  'cloudClusterName',
  'releaseFinalizers',
];

const COMMANDS: Spec[] = [
  {
    usage: 'plan [cluster]',
    summary: 'Show what a teardown would delete and keep, and what would block it. Changes nothing',
    options: [everyNamespace(), selector(), ...substitutes(), output()],
    settings: POLICIES,
    examples: ['plan team-a/shop', 'plan shop -n team-a --volumes delete', 'plan -A'],
    load: async () => (await import('./commands/plan.js')).plan,
  },
  {
    usage: 'start [cluster]',
    summary: 'Finish the deletion of a stuck cluster, with or without our finalizer',
    options: [
      option('-y, --yes', 'do not ask'),
      option('--detach', 'do not wait; the installed worker runs the teardown'),
      ...substitutes(),
      ...overrides(),
      option(
        '--from <plan>',
        'delete the resources in this file, made by `orphans -o json`',
      ).conflicts(['detach', 'credentials', 'release', 'uid']),
      uid(),
      reason(),
      output(),
    ],
    settings: [...POLICIES, 'grace'],
    examples: [
      'start team-a/shop',
      'start team-a/shop --os-cloud prod --yes',
      'start --from orphans.json',
    ],
    load: async () => (await import('./commands/start.js')).start,
  },
  {
    usage: 'status <cluster>',
    summary: "Show a teardown's progress, blockers and result",
    options: [
      option('-w, --watch', 'show each change until the teardown ends').conflicts('wait'),
      option('--wait', 'wait until it ends or needs a person; the exit status says which'),
      option('--timeout <duration>', 'wait or watch no longer than this').argParser(duration),
      uid(),
      output(),
    ],
    examples: ['status team-a/shop --watch', 'status team-a/shop --wait --timeout 30m -o json'],
    load: async () => (await import('./commands/status.js')).status,
  },
  {
    usage: 'list',
    summary: 'List the teardowns on record, in every namespace unless -n is given',
    options: [
      repeatable('--state <states>', 'only these, such as blocked,leftovers'),
      option('--since <time>', 'under way at or after this date (UTC) or age').argParser(time),
      option('--until <time>', 'under way before this date (UTC) or age').argParser(time),
      output(),
    ],
    examples: ['list --state blocked', 'list --since 2026-03-01 --until 2026-04-01 -o markdown'],
    load: async () => (await import('./commands/list.js')).list,
  },
  {
    usage: 'resolve [cluster]',
    summary: 'Record a decision that lets a teardown continue',
    options: [
      option('--retry', 'try again now'),
      ...overrides(),
      credentials(),
      confirmProject(),
      everyNamespace(),
      selector(),
      uid(),
      reason(),
    ],
    examples: [
      'resolve team-a/shop --release example.com/backup --reason "add-on was removed"',
      'resolve --retry -A -l env=dev',
    ],
    load: async () => (await import('./commands/resolve.js')).resolve,
  },
  {
    usage: 'cancel <cluster>',
    summary: 'Stop a teardown until somebody runs `start`',
    options: [uid(), reason()],
    examples: ['cancel team-a/shop --reason "volumes are being copied"'],
    load: async () => (await import('./commands/cancel.js')).cancel,
  },
  {
    usage: 'orphans',
    summary: 'Find resources that deleted clusters left in a project. Changes nothing',
    options: [
      osCloud('the cloud in your clouds.yaml').env('OS_CLOUD').makeOptionMandatory(),
      option('--older-than <duration>', 'a cluster with anything newer counts as alive')
        .argParser(duration)
        .default(3_600_000, '1h'),
      output(),
    ],
    settings: ['volumes', 'serviceFloatingIps'],
    examples: [
      'orphans --os-cloud prod --context east --context west',
      'orphans --os-cloud prod -o json > orphans.json',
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
    examples: ['doctor', 'doctor --config settings.yaml -n team-a'],
    load: async () => (await import('./commands/doctor.js')).doctor,
  },
  {
    usage: 'unguard [cluster]',
    summary: 'Remove our finalizers from one cluster or all. Run it before you uninstall',
    options: [
      option('--dry-run', 'only show what would change'),
      option('--force', 'cancel the teardowns that are under way'),
      reason(),
    ],
    examples: ['unguard --dry-run', 'unguard team-a/shop'],
    load: async () => (await import('./commands/unguard.js')).unguard,
  },
];

export function createProgram(exitWith: (status: number) => void): Command {
  const program = new Command('capo-teardown')
    .description(
      'Finishes the deletion of Cluster API clusters on OpenStack.\nA cluster is NAMESPACE/NAME, or NAME with -n.',
    )
    .version(VERSION)
    .option('-n, --namespace <namespace>', "the cluster's namespace")
    .option('--kubeconfig <file>', "the management cluster's kubeconfig")
    .option('--context <name>', 'the context in it; `orphans` takes several', collect)
    .addOption(option('--config <file>', 'a YAML file of settings').env('CAPO_TEARDOWN_CONFIG'))
    .addOption(
      option('--state-dir <folder>', "for the embedded Temporal's database").env(
        'CAPO_TEARDOWN_STATE_DIR',
      ),
    )
    .addOption(
      option('--log-level <level>', 'what to log')
        .choices(['debug', 'info', 'warn', 'error'])
        .env('CAPO_TEARDOWN_LOG_LEVEL'),
    )
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nBegin with `capo-teardown plan -A`: it only reads.')
    .exitOverride();

  for (const { usage, summary, options = [], settings = [], examples, load } of COMMANDS) {
    const command = program.command(usage).description(summary);
    const others = settingOptions([...settings, 'recordNamespace']).filter(
      ({ long }) => !options.some((own) => own.long === long),
    );
    for (const each of [...options, ...others]) command.addOption(each);
    command.addHelpText(
      'after',
      ['\nExamples:', ...examples.map((line) => `  capo-teardown ${line}`)].join('\n'),
    );
    command.action(async () =>
      exitWith(await (await load())(command.optsWithGlobals<never>(), command.args[0])),
    );
  }
  return program;
}
