const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

/** Milliseconds in a duration such as `30s` or `1h30m`; undefined if it is none. */
export function parseDuration(text: string): number | undefined {
  const compacted = text.replaceAll(' ', '').toLowerCase();
  if (compacted === '0') return 0;
  const parts = [...compacted.matchAll(/(\d+(?:\.\d+)?)(ms|[dhms])/gy)];
  if (parts.length === 0 || parts.map(([whole]) => whole).join('') !== compacted) return undefined;
  return parts.reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit as keyof typeof UNITS],
    0,
  );
}

/** A duration in its largest unit, such as `45s` or `3d`. */
export function roughDuration(milliseconds: number): string {
  const unit = (['d', 'h', 'm'] as const).find((each) => milliseconds >= 2 * UNITS[each]) ?? 's';
  return `${Math.max(0, Math.floor(milliseconds / UNITS[unit]))}${unit}`;
}

/** The yes and no of YAML 1.1, which is what people and OpenStack's own tools write. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|0)$/i.test(text.trim()) ? false : undefined;
}

export const kebabCase = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export const count = (amount: number, noun: string): string =>
  `${amount} ${noun}${amount === 1 ? '' : 's'}`;

export const truncate = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** Text from a cloud or a tenant, on one line and without what would steer a terminal. */
export const plain = (text: string): string =>
  text.replace(/[\t\n\r\u2028\u2029]+/g, ' ').replace(/[\p{Cc}\p{Cf}]/gu, '\uFFFD');

export const markdownText = (text: string): string =>
  plain(text).replace(/[\\`*_[\]<>|~&!#@]|:(?=\/\/)|(?<=www)\./g, '\\$&');

export function markdownCode(text: string): string {
  const longestRun = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return longestRun ? `${fence} ${plain(text)} ${fence}` : `${fence}${plain(text)}${fence}`;
}

/** A command line that is safe to paste, whatever its words hold. */
export const commandLine = (...words: string[]): string =>
  words
    .map(plain)
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');

/** A command inside a sentence. Backticks mark it, so none may stay inside. */
export const inlineCommand = (...words: string[]): string =>
  `\`${commandLine(...words).replaceAll('`', '')}\``;

export const ourCommand = (...words: string[]): string => inlineCommand('capo-teardown', ...words);

/** JSON and YAML let some characters through that steer a terminal. This writes them as escapes. */
export const escapeControls = (text: string): string =>
  text.replace(/[^\P{Cc}\n]|\p{Cf}/gu, (found) =>
    found
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
