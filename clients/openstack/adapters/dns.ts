// Designate record sets that point at the cluster's floating IPs.
import { uniqBy } from 'es-toolkit/array';
import type { DnsRecord } from '../../../model/cloud/resources.js';
import type { Kind } from '../../../model/teardown/steps.js';
import { compact } from '../../../model/util/collections.js';
import type { Session } from '../session.js';
import { at, base, type Adapter, type Raw } from './adapter.js';

interface RawRecordSet extends Raw {
  zone_id?: string;
  type?: string;
  records?: string[] | null;
  action?: string;
}

async function listWith(
  session: Session,
  field: 'data' | 'name',
  values: string[],
): Promise<RawRecordSet[]> {
  const pages = compact(values).map((value) =>
    session.list<RawRecordSet>('dns', '/recordsets', 'recordsets', { [field]: value }),
  );
  return (await Promise.all(pages)).flat();
}

/** Where external-dns writes its owner record by default: today, and before its release 0.12. */
const ownerRecordNames = (name: string): string[] => [`a-${name}`, name];

function externalDnsIn({ records }: RawRecordSet): DnsRecord['externalDns'] {
  const [text = '', ...others] = records ?? [];
  const labels = new URLSearchParams(text.replaceAll(/["\\]/g, '').replaceAll(',', '&'));
  if (others.length > 0 || labels.get('heritage') !== 'external-dns') return undefined;
  const label = (key: string): string => labels.get(`external-dns/${key}`) ?? '';
  return { owner: label('owner'), resource: label('resource') };
}

/** An A record set, and the TXT record set that names its owner. Either may be missing. */
type Pair = { address?: RawRecordSet; owner?: RawRecordSet };

function toRecord(raw: RawRecordSet, session: Session, { address, owner }: Pair): DnsRecord {
  return {
    kind: 'dns-record',
    ...base(raw, session),
    name: `${raw.name ?? ''} ${raw.type ?? ''}`,
    status: raw.action === 'DELETE' && raw.status === 'PENDING' ? 'deleting' : (raw.status ?? ''),
    // The two go or stay together.
    description: compact([address?.description, owner?.description]).join('; '),
    zoneId: raw.zone_id ?? '',
    addresses: address?.records ?? [],
    externalDns: owner && externalDnsIn(owner),
  };
}

const dnsRecord: Adapter<DnsRecord> = {
  service: 'dns',
  noun: 'recordset',
  deletesSlowly: true,
  async list(session, { findings }) {
    const namesOf = (kind: Kind): string[] =>
      findings.filter((it) => it.kind === kind && it.verdict !== 'foreign').map(({ name }) => name);
    const pointing = await listWith(session, 'data', namesOf('floating-ip'));
    const known = namesOf('dns-record').map((name) => name.replace(/ \w+$/, ''));
    const names = [...pointing.map(({ name }) => name ?? ''), ...known];
    const named = await listWith(session, 'name', names.flatMap(ownerRecordNames));
    const all = uniqBy([...pointing, ...named], ({ id }) => id).filter(
      ({ status }) => status !== 'DELETED',
    );

    const addressRecords = all.filter(({ type }) => type === 'A');
    const ownerRecords = all.filter((raw) => raw.type === 'TXT' && externalDnsIn(raw));
    const belong = (address: RawRecordSet, owner: RawRecordSet): boolean =>
      address.zone_id === owner.zone_id &&
      ownerRecordNames(address.name ?? '').includes(owner.name ?? '');
    const pairOf = (raw: RawRecordSet): Pair =>
      raw.type === 'A'
        ? { address: raw, owner: ownerRecords.find((it) => belong(raw, it)) }
        : { address: addressRecords.find((it) => belong(it, raw)), owner: raw };
    return [...addressRecords, ...ownerRecords].map((raw) => toRecord(raw, session, pairOf(raw)));
  },
  // Many clouds give DNS only to some users.
  canSkip: (status) => status === 403,
  remove: (session, { id, zoneId }) =>
    session.request('dns', 'DELETE', at('zones', zoneId, 'recordsets', id)),
  condition: ({ status }) => (status === 'deleting' ? 'busy' : undefined),
};

export const DNS_ADAPTERS = { 'dns-record': dnsRecord };
