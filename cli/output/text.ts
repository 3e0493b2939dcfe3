import { remediesToShow, type Blocker } from '../../model/teardown/blockers.js';
import type { ResourceEntry, TeardownDocument } from '../../model/teardown/document.js';
import type { StepStatus } from '../../model/teardown/record.js';
import { STEPS } from '../../model/teardown/steps.js';
import type { Remedy } from '../../model/teardown/waits.js';
import type { State } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { commandLine } from '../../model/util/text.js';
import {
  answerRows,
  decisionRow,
  factsOf,
  hasSteps,
  resourceSections,
  stackRows,
  titleOf,
  whyOf,
} from './sections.js';
import { columns, type Colour, type Paint } from './terminal.js';

const STATE_COLOURS: Record<State, Colour> = {
  planned: 'cyan',
  running: 'cyan',
  blocked: 'red',
  paused: 'yellow',
  clean: 'green',
  leftovers: 'yellow',
  stopped: 'yellow',
};

const MARKS: Record<StepStatus['state'], [string, Colour]> = {
  pending: ['·', 'dim'],
  running: ['►', 'cyan'],
  blocked: ['✗', 'red'],
  done: ['✔', 'green'],
  skipped: ['-', 'dim'],
};

const indent = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

export function stepLine({ name, state, note, waitingFor }: StepStatus, paint: Paint): string {
  const [mark, colour] = MARKS[state];
  const detail = waitingFor ?? note;
  return `${paint(colour, mark)} ${STEPS[name].title}${detail ? paint('dim', ` (${detail})`) : ''}`;
}

/** Each command gets a line of its own, so that it can be copied whole. */
const remedyLines = ({ text, command }: Remedy, paint: Paint): string[] =>
  compact([paint(undefined, text), command && `  ${paint('cyan', commandLine(...command))}`]);

export const blockerLines = (blockers: Blocker[], paint: Paint): string[] =>
  blockers.flatMap(({ step, cause, reason }, index) => [
    `${paint('red', `✗ step ${step} [${cause}]`)} ${paint(undefined, reason)}`,
    ...indent(remediesToShow(blockers, index).flatMap((remedy) => remedyLines(remedy, paint))),
  ]);

function resourceRows(entries: ResourceEntry[], planned: boolean): string[][] {
  if (!planned) return entries.map((entry) => [entry.kind, entry.name, entry.id, whyOf(entry)]);
  const [headings = [], ...rows] = answerRows(entries);
  return [headings.map((heading) => heading.toUpperCase()), ...rows];
}

/** Blockers come last, so that they stay on the screen. */
export function textReport(document: TeardownDocument, paint: Paint): string[] {
  const { state, steps, blockers, decisions, notes } = document;
  const planned = state === 'planned';
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', paint('bold', title), ...indent(lines)] : [];
  return [
    `${paint('bold', titleOf(document))}: ${paint(STATE_COLOURS[state], state)}`,
    ...indent(columns(factsOf(document))),
    ...section('Steps', hasSteps(document) ? steps.map((step) => stepLine(step, paint)) : []),
    ...resourceSections(document).flatMap(({ title, entries }) =>
      section(title, columns(resourceRows(entries, planned))),
    ),
    ...section('What the stacks hold', columns(stackRows(document))),
    ...section('Decisions', columns(decisions.map(decisionRow))),
    ...section(
      'Notes',
      notes.map((note) => paint('yellow', note)),
    ),
    ...section(planned ? 'Would block' : 'Blocked by', blockerLines(blockers, paint)),
  ];
}
