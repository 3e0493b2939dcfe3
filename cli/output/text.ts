import { isEqual } from 'es-toolkit/predicate';
import { remediesToShow, type Blocker } from '../../model/teardown/blockers.js';
import type { TeardownDocument } from '../../model/teardown/document.js';
import type { StepStatus } from '../../model/teardown/record.js';
import { STEPS } from '../../model/teardown/steps.js';
import type { Remedy } from '../../model/teardown/waits.js';
import type { State } from '../../model/teardown/workflow.js';
import { indexBy } from '../../model/util/collections.js';
import { commandLine } from '../../model/util/text.js';
import { columns, foldCommand, indent } from './layout.js';
import {
  answerRows,
  decisionRow,
  factsOf,
  hasSteps,
  resourceSections,
  sizeOf,
  stackRows,
  titleOf,
  totalsOf,
  whyOf,
  type ResourceSection,
} from './sections.js';
import type { Colour, Screen } from './terminal.js';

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

/** A longer list is summed up by kind, unless it needs a person's review. */
const MAX_ROWS = 30;

export function stepLine({ name, state, note, waitingFor }: StepStatus, { paint }: Screen): string {
  const [mark, colour] = MARKS[state];
  const detail = waitingFor ?? note;
  return `${paint(colour, mark)} ${STEPS[name].title}${detail ? paint('dim', ` (${detail})`) : ''}`;
}

/** Each command gets lines of its own, so that it can be copied whole. */
function remedyLines({ text, command }: Remedy, { paint, width }: Screen): string[] {
  const folded = command ? foldCommand(commandLine(...command), width - 6) : [];
  return [paint(undefined, text), ...indent(folded.map((line) => paint('cyan', line)))];
}

export const blockerLine = ({ step, cause, reason }: Blocker, { paint }: Screen): string =>
  `${paint('red', `✗ step ${step} [${cause}]`)} ${paint(undefined, reason)}`;

export const blockerLines = (blockers: Blocker[], screen: Screen): string[] =>
  blockers.flatMap((blocker, index) => [
    blockerLine(blocker, screen),
    ...indent(remediesToShow(blockers, index).flatMap((remedy) => remedyLines(remedy, screen))),
  ]);

function resourceLines({ entries, needsReview }: ResourceSection, width: number): string[] {
  if (entries.length <= MAX_ROWS || needsReview) {
    const rows = entries.map((entry) => [entry.kind, entry.name, entry.id, whyOf(entry)]);
    return columns(rows, width);
  }
  const kinds = [...indexBy(entries, ({ kind }) => [kind])];
  const rows = kinds.map(([kind, its]) => [kind, String(its.length), sizeOf(its)]);
  return [...columns(rows), 'To see each one, add -o wide.'];
}

function wideResourceLines({ entries }: ResourceSection): string[] {
  const [headings = [], ...rows] = answerRows(entries);
  return columns([headings.map((heading) => heading.toUpperCase()), ...rows]);
}

function resultLines(document: TeardownDocument, screen: Screen): string[] {
  const { state, blockers, command } = document;
  const { paint } = screen;
  const isShownAbove = blockers.some(({ remedies }) =>
    remedies?.some((remedy) => isEqual(remedy.command, command)),
  );
  const text =
    'All of that in one command. With --leave, what the resource holds also stays, such as the network:';
  return [
    ...(command && !isShownAbove ? ['', ...remedyLines({ text, command }, screen)] : []),
    '',
    `${paint('bold', titleOf(document))}: ${paint(STATE_COLOURS[state], state)}${totalsOf(document)}`,
  ];
}

/** The blockers and the result come last, so that they stay on the screen. */
export function textReport(document: TeardownDocument, screen: Screen, wide = false): string[] {
  const { state, steps, blockers, decisions, notes } = document;
  const { paint } = screen;
  const width = screen.width - 2;
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', paint('bold', title), ...indent(lines)] : [];
  return [
    paint('bold', titleOf(document)),
    ...indent(columns(factsOf(document), width)),
    ...section('Steps', hasSteps(document) ? steps.map((step) => stepLine(step, screen)) : []),
    ...resourceSections(document).flatMap((each) =>
      section(each.title, wide ? wideResourceLines(each) : resourceLines(each, width)),
    ),
    ...section('What the stacks hold', columns(stackRows(document), width)),
    ...section('Decisions', columns(decisions.map(decisionRow), width)),
    ...section(
      'Notes',
      notes.map((note) => paint('yellow', note)),
    ),
    ...section(state === 'planned' ? 'Would block' : 'Blocked by', blockerLines(blockers, screen)),
    ...resultLines(document, screen),
  ];
}
