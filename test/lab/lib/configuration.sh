# shellcheck shell=bash
# The files and the environment that the services run with.

# Claims LAB_DIR, takes its lock, and settles the port base.
open_lab_dir() {
  local base=${LAB_PORT_BASE:-$DEFAULT_PORT_BASE}
  [[ $LAB_DIR =~ ^[A-Za-z0-9._/-]{2,80}$ ]] ||
    die "LAB_DIR must be at most 80 letters, digits and ._/- (it holds a Unix socket)"
  [[ $base =~ ^[1-9][0-9]{3,4}$ && $base -le 65515 ]] ||
    die "LAB_PORT_BASE must be a number from 1000 to 65515"
  if [[ ! -e $LAB_DIR/port-base ]]; then
    mkdir -p "$LAB_DIR"
    [[ -z $(ls -A "$LAB_DIR") ]] || die "$LAB_DIR is neither empty nor a lab"
    echo "$base" >"$LAB_DIR/port-base"
    echo "$LAB_RELEASE" >"$LAB_DIR/release"
  fi
  local release=zed
  [[ ! -e $LAB_DIR/release ]] || release=$(<"$LAB_DIR/release")
  [[ $release == "$LAB_RELEASE" ]] || die "$LAB_DIR holds a lab of LAB_RELEASE=$release"
  exec 9<"$LAB_DIR"
  flock 9
  LAB_PORT_BASE=${LAB_PORT_BASE:-$(<"$LAB_DIR/port-base")}
}

# Prints templates from conf/, each followed by the release's own, with @NAME@ filled in.
render() {
  local name file files=()
  for name; do
    for file in "$name" "$LAB_RELEASE/$name"; do
      [[ ! -e $HERE/conf/$file ]] || files+=("$file")
    done
  done
  local edits=(-e "s|@LAB_DIR@|$LAB_DIR|g" -e "s|@LAB_PREFIX@|$LAB_PREFIX|g")
  for name in "${!PORT_OFFSET[@]}"; do edits+=(-e "s|@${name^^}_PORT@|$(port "$name")|g"); done
  (cd "$HERE/conf" && sed -e '/^@SERVICE_ACCOUNT@$/{r service-account.conf' -e 'd}' "${files[@]}") |
    sed "${edits[@]}"
}

write_configuration() {
  local name
  mkdir -p "$ETC" "$LAB_DIR"/{run,log,done,state/{nova/instances,rabbitmq}}
  for name in "${PROJECTS[@]}"; do
    mkdir -p "$LAB_DIR/state/$name"
    render common.conf "$name.conf" | sed "s|@SERVICE@|$name|g" >"$ETC/$name.conf"
  done
  for name in mariadb.cnf rabbitmq.conf catalog.yaml; do render "$name" >"$ETC/$name"; done
  render clouds.yaml >"$LAB_DIR/clouds.yaml"
}

# Refuses to start if something else already holds one of the ports.
check_ports() {
  local name owner
  for name in "${!PORT_OFFSET[@]}"; do
    owner=${name/erlang/rabbitmq}
    if ! running "$owner" && ! running "$owner-api" && listening "$name"; then
      die "port $(port "$name") is taken; choose another LAB_PORT_BASE and run \`lab reset\`"
    fi
  done
}

# Keeps the caller's proxies, cloud credentials and Python away from the services.
isolate_environment() {
  unset "${!OS_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY PYTHONHOME
  export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=$LAB_DIR/state LANG=C.UTF-8
  export PYTHONPATH=$HERE/python PYTHONDONTWRITEBYTECODE=1 PYTHONWARNINGS=ignore
  export EVENTLET_NO_GREENDNS=yes OPENBLAS_NUM_THREADS=1
  cd "$LAB_DIR"
}
