// Builds the program from the table of commands.
import addCompletion from '@bomb.sh/tab/commander';
import { Command } from 'commander';
import { VERSION } from '../clients/version.js';
import { compact } from '../model/util/collections.js';
import { COMMANDS } from './command-table.js';
import { collect, removedOptions, settingOptions, type Flags } from './flags.js';
import { option } from './options.js';
import { say } from './output/terminal.js';
import { checkFlags } from './unused-flags.js';

function flagsGivenTo(command: Command): string[][] {
  return command.options
    .filter((each) => command.getOptionValueSource(each.attributeName()) === 'cli')
    .filter((each) => each.negate === (command.getOptionValue(each.attributeName()) === false))
    .flatMap((each) => {
      const values = [command.getOptionValue(each.attributeName()) as string | boolean].flat();
      return values.map((value) => compact([each.long, value !== true && value]));
    });
}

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
    .configureOutput({
      outputError: (text) => {
        for (const line of text.trimEnd().split('\n')) say(line);
      },
    })
    .addHelpText('after', '\nBegin with `capo-teardown plan -A`: it only reads.')
    .exitOverride();

  for (const spec of COMMANDS) {
    const { usage, summary, options = [], settings = [], examples, load } = spec;
    const command = program.command(usage).description(summary);
    const others = settingOptions([...settings, 'recordNamespace']).filter(
      ({ long }) => !options.some((own) => own.long === long),
    );
    for (const each of [...options, ...others, ...removedOptions()]) command.addOption(each);
    command.addHelpText(
      'after',
      ['\nExamples:', ...examples.map((line) => `  capo-teardown ${line}`)].join('\n'),
    );
    command.action(async () => {
      const given = [command, program].flatMap(flagsGivenTo);
      const flags = { ...command.optsWithGlobals<Flags>(), given };
      checkFlags(command.name(), spec, flags);
      exitWith(await (await load())(flags as never, ...command.args));
    });
  }
  addCompletion(program, { completionCommandName: 'completion' });
  return program;
}
