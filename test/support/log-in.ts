// From the text of a Secret to a session, the way the product goes.
import { stringify } from 'yaml';
import { accessInSecret, type CloudAccess } from '../../clients/openstack/clouds-yaml.js';
import { Sessions, type Session } from '../../clients/openstack/session.js';
import { settingsSchema } from '../../model/settings/settings.js';

const base64 = (content: string | Buffer) => Buffer.from(content).toString('base64');

export const fileWith = (entry: object) => stringify({ clouds: { openstack: entry } });

export const read = (file: string | Buffer, cacert = '') =>
  accessInSecret(
    { 'clouds.yaml': base64(file), cacert: base64(cacert) },
    'team/cloud',
    'openstack',
  );

export const open = (access: CloudAccess, settings = {}) =>
  new Sessions().open(access, settingsSchema.parse(settings), new AbortController().signal);

export const networkNames = async (session: Session) =>
  (await session.list<any>('network', '/networks', 'networks')).map(({ name }) => name);
