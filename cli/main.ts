#!/usr/bin/env node
import { basename } from 'node:path';
import { CommanderError } from 'commander';
import { letYoungGenerationGrow, limitHeapGrowth } from '../clients/heap.js';
import { messageOf, UsageError, UserError } from '../model/util/errors.js';
import { EXIT, Interrupted } from './exit-codes.js';
import { flushed, say } from './output/terminal.js';
import { createProgram } from './program.js';

function report(error: unknown): number {
  // Commander has already printed the message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
  if (error instanceof Interrupted) {
    process.stderr.write(`\n${error.message}\n`);
    return EXIT.interrupted;
  }
  if (error instanceof UserError) say(`error: ${error.message}`);
  else process.stderr.write(`error: ${(error as Error).stack ?? messageOf(error)}\n`);
  return error instanceof UsageError ? EXIT.usage : EXIT.error;
}

limitHeapGrowth();
letYoungGenerationGrow(false);

// Whoever reads our output, such as `head`, may have seen enough.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

// kubectl runs the plugin `teardown`, and asks for its completions, under names of their own.
const [, bin = '', ...args] = process.argv;
if (basename(bin) === 'kubectl_complete-teardown') args.unshift('complete', '--');

let status: number = EXIT.success;
try {
  await createProgram((code) => (status = code)).parseAsync(args, { from: 'user' });
} catch (error) {
  status = report(error);
}
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
process.exit(status);
