# shellcheck shell=bash source-path=SCRIPTDIR
# OpenStack 2025.1 with OVN, from Debian 13 packages that are only unpacked into LAB_PREFIX.

source "$HERE/lib/ovn.sh"
source "$HERE/lib/more-services.sh"

DEFAULT_NAME=openstack-lab-2025.1
DEFAULT_PORT_BASE=15100
PACKAGES+=(
  python3-{barbican,manila,designate,ovn-octavia-provider} ovn-central
  bash coreutils dash findutils grep hostname libc-bin mawk sed util-linux
)
UNPACKED_PACKAGES+=(
  keystone placement-{common,api} octavia-{common,api,worker,driver-agent} neutron-api
  barbican-common manila-{common,api,scheduler,share} designate-{common,api,central,worker,producer}
)
PORT_OFFSET+=([barbican]=8 [manila]=9 [designate]=15)
PROJECTS+=(barbican manila designate)
INFRASTRUCTURE+=(ovn-{nb,sb,northd,chassis})
SERVICES+=(
  octavia-driver-agent barbican manila-{api,scheduler,share} designate-{api,central,worker,producer}
)
FIRST_STAGE+=(up_ovn)
THIRD_STAGE+=(up_barbican up_manila up_designate)

# The Debian mirror that this machine's apt uses.
debian_mirror() {
  local mirrors
  # shellcheck disable=SC2016 # apt expands it
  mirrors=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian')
  head -n 1 <<<"${mirrors:-http://deb.debian.org/debian}"
}

# No package script runs, which saves minutes and leaves this machine's own packages alone.
install_packages() {
  local usr=$LAB_PREFIX/usr keyring=/usr/share/keyrings/debian-archive-keyring.gpg library
  local apt=(
    apt-get -qq -c "$scratch/apt.conf" -o Dir::State="$scratch" -o Dir::Cache="$scratch"
    -o Dir::State::status=/dev/null -o Dir::Etc::SourceList="$scratch/sources.list"
    -o Dir::Etc::SourceParts=/dev/null -o APT::Default-Release=trixie
  )
  mkdir -p "$scratch"/{lists,archives}/partial "$usr/local"
  echo "deb [signed-by=$keyring] $(debian_mirror) trixie main" >"$scratch/sources.list"
  # This machine's hooks may empty its own cache, under another apt that is using it.
  echo '#clear APT::Update;' >"$scratch/apt.conf"
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${PACKAGES[@]}"
  (cd "$scratch" && "${apt[@]}" download "${UNPACKED_PACKAGES[@]}")
  find "$scratch" -name '*.deb' -print0 |
    xargs -0 -P "$(nproc)" -I {} dpkg-deb --extract {} "$LAB_PREFIX"

  # The links that the package scripts would have made.
  ln -sf mawk "$usr/bin/awk"
  ln -sf uwsgi-core "$usr/bin/uwsgi"
  for library in "$usr"/lib/*/{blas/libblas,lapack/liblapack}.so.3; do
    ln -sfr "$library" "${library%/*/*}"
  done
}

# Starts `up` again in a mount namespace where /usr is Debian 13's. No other process sees these
# mounts, and they end with the lab's last process.
enter_release() {
  if [[ $LAB_PREFIX/usr -ef /usr ]]; then
    # The unpacked packages have no bytecode, and every start would compile them again.
    unset PYTHONDONTWRITEBYTECODE
    export PYTHONPYCACHEPREFIX=$LAB_DIR/bytecode
    return
  fi
  local path unshare=(unshare --mount)
  for path in "$HERE" "$LAB_DIR" "$LAB_PREFIX"; do
    [[ $path == /usr/local/* || ! $path =~ ^/(usr|run)/ ]] ||
      die "$path would be hidden: this release replaces /run, and /usr outside /usr/local"
  done
  ((EUID == 0)) || unshare+=(--map-root-user)
  # Octavia's OVN provider looks for its sockets in /run/octavia, whatever the configuration says.
  mkdir -p "$LAB_DIR/run/octavia"
  export LAB_RELEASE LAB_DIR LAB_PREFIX LAB_PORT_BASE LAB_TIMEOUT
  # shellcheck disable=SC2016 # the inner shell expands them
  exec "${unshare[@]}" sh -ec '
    mount -n --bind "$LAB_DIR/run" /run
    mount -n --bind /usr/local "$LAB_PREFIX/usr/local"
    mount -n --rbind "$LAB_PREFIX/usr" /usr
    exec "$0" up' "$HERE/lab"
}

# The OVN driver tells one run's workers from the last one's by start-time, and its threads would
# not survive a fork.
start_neutron() {
  start_wsgi neutron "$BIN/neutron-api" --lazy-apps --set "start-time=$EPOCHSECONDS"
}
