// Scripts call these commands with these flags.
import { frozen, missing } from './frozen.js';
import { helpOf } from './help.js';

const { global, commands } = frozen('commands');

test.concurrent.each(Object.entries<string[]>(commands))(
  '%s keeps its flags',
  async (usage, own) => {
    const help = await helpOf(usage.split(' ')[0]);

    const isOffered = (line: string) => {
      const [, wanted, rest] = /^((?:-\w, )?\S+(?: <>| \[])?) ?(.*)/.exec(line)!;
      // A flag may gain a short form.
      const found = help.flags.find(({ flag }) => flag === wanted || flag.endsWith(`, ${wanted}`));
      return found && missing(rest.match(/\S+/g) ?? [], found.words).length === 0;
    };
    // An argument may become optional, and repeatable.
    const wider = [usage.replace('<>', '[]'), usage.replace(/<>|\[]/, '[...]')];
    expect([usage, ...wider]).toContain(help.usage);
    expect([...global, ...own].filter((line) => !isOffered(line))).toEqual([]);
  },
);
