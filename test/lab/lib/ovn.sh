# shellcheck shell=bash
# OVN's two databases and northd, on Unix sockets, and Octavia's provider for it.

ovn_socket() { echo "unix:$LAB_DIR/run/ovn-$1.sock"; }

# up_ovn_database nb|sb
up_ovn_database() {
  local name=ovn-$1 file=$LAB_DIR/state/ovn-$1.db
  once "$name-init" ovsdb-tool create "$file" "/usr/share/ovn/$name.ovsschema"
  start "$name" ovsdb-server "$file" --remote="p$(ovn_socket "$1")" --unixctl=none
  await "$name" ovsdb-client list-dbs "$(ovn_socket "$1")"
}

up_ovn() {
  up_ovn_database nb
  up_ovn_database sb
  start ovn-northd ovn-northd --ovnnb-db="$(ovn_socket nb)" --ovnsb-db="$(ovn_socket sb)" \
    --unixctl="$LAB_DIR/run/ovn-northd.ctl"
  start ovn-chassis python3 "$HERE/python/chassis.py" "$(ovn_socket sb)"
  await ovn-chassis ovn-sbctl --db="$(ovn_socket sb)" get Chassis lab hostname
}

start_octavia_providers() {
  running octavia-driver-agent || rm -f /run/octavia/*.sock
  start_daemon octavia-driver-agent /usr/bin/octavia-driver-agent
  await octavia-driver-agent test -S /run/octavia/status.sock -a -S /run/octavia/get.sock
}
