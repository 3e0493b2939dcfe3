/** As Go spells them, since the programs are written in it. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  checksumUrl: string;
  /** Where the program lies in the archive. Absent when the download is the program itself. */
  member?: string;
}

export interface Program {
  name: string;
  version: string;
  condaPackage: string;
  /** Nothing, where the makers publish no build that we can use. */
  release(platform: Platform): Release | undefined;
}

const TEMPORAL = '1.7.0';

export const TEMPORAL_CLI: Program = {
  name: 'temporal',
  version: TEMPORAL,
  condaPackage: `temporalio-cli=${TEMPORAL}`,
  release({ os, arch }) {
    const folder = `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}`;
    const url = `${folder}/temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`;
    return ['linux', 'darwin'].includes(os)
      ? { url, checksumUrl: `${folder}/checksums.txt`, member: 'temporal' }
      : undefined;
  },
};
