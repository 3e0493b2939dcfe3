/** As Go spells them, since the programs are written in it. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  /** Where the program lies in the archive. Absent when the download is the program itself. */
  member?: string;
}

export interface Program {
  name: string;
  version: string;
  condaPackage: string;
  /** Of each download, by `os/arch`. A platform that is not here has no download. */
  sha256: Record<string, string>;
  release(platform: Platform): Release;
}

const TEMPORAL = '1.7.0';

export const TEMPORAL_CLI: Program = {
  name: 'temporal',
  version: TEMPORAL,
  condaPackage: `temporalio-cli=${TEMPORAL}`,
  sha256: {
    'linux/amd64': '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
    'linux/arm64': 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
    'darwin/amd64': 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
    'darwin/arm64': '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
  },
  release: ({ os, arch }) => ({
    url: `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}/temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`,
    member: 'temporal',
  }),
};
