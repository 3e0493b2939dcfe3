# shellcheck shell=bash
# The OpenStack services that every release has.

# start_daemon NAME LAUNCHER: runs a launcher with the configuration of NAME's project.
start_daemon() { start "$1" "$2" --config-file "$ETC/${1%%-*}.conf"; }

# start_wsgi NAME SCRIPT [OPTION...]: serves a WSGI script from one uWSGI process, with one thread.
# With more, oslo.log's eventlet locks can hang them all, and Keystone can judge a call by
# another's token.
start_wsgi() {
  local project=${1%%-*}
  start "$1" uwsgi --plugin python3 --http-socket "127.0.0.1:$(port "$project")" \
    --wsgi-file "$2" --pyargv "--config-file $ETC/$project.conf" \
    --env "OS_${project^^}_CONFIG_DIR=$ETC" --threads 1 --buffer-size 65535 \
    --log-format '%(method) %(uri) %(status) %(msecs) ms, by %(uagent)' \
    --add-header 'Connection: close' --need-app --die-on-term "${@:3}"
}

seed() { once "seed-$1" python3 "$HERE/python/seed.py" "$1" "$LAB_DIR"; }

init_keystone() {
  local manage=(keystone-manage --config-file "$ETC/keystone.conf")
  local owner=(--keystone-user "$(id -un)" --keystone-group "$(id -gn)")
  "${manage[@]}" db_sync
  "${manage[@]}" fernet_setup "${owner[@]}"
  "${manage[@]}" bootstrap --bootstrap-password admin --bootstrap-region-id RegionOne \
    --bootstrap-{public,internal,admin}-url="http://127.0.0.1:$(port keystone)/v3"
}

init_nova() {
  local manage=("$BIN/nova-manage" --config-file "$ETC/nova.conf")
  "${manage[@]}" api_db sync
  "${manage[@]}" cell_v2 map_cell0
  "${manage[@]}" cell_v2 create_cell --name cell1 || (($? == 2)) # 2: it exists already
  "${manage[@]}" db sync
}

# The amphora provider signs a certificate for each amphora, so it needs a CA.
init_octavia() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=openstack-lab \
    -keyout "$ETC/octavia-ca.key" -out "$ETC/octavia-ca.pem"
  octavia-db-manage --config-file "$ETC/octavia.conf" upgrade head
}

up_keystone() {
  once keystone-init init_keystone
  start_wsgi keystone /usr/bin/keystone-wsgi-public
  await keystone answering keystone
  seed identity
  say "keystone is up"
}

# Nova's daemons exit if they start before Keystone and Placement can serve them.
await_identity() {
  local deadline=$((SECONDS + LAB_TIMEOUT))
  until [[ -e $LAB_DIR/done/seed-identity ]] && answering keystone 2>/dev/null; do
    ((SECONDS < deadline)) || die "gave up waiting for keystone"
    sleep 1
  done
}

up_glance() {
  once glance-init "$BIN/glance-manage" --config-file "$ETC/glance.conf" db_sync
  start_daemon glance "$BIN/glance-api"
  await glance answering glance
  await_identity
  seed images
  say "glance is up"
}

up_neutron() {
  once neutron-init "$BIN/neutron-db-manage" --config-file "$ETC/neutron.conf" upgrade heads
  await rabbitmq listening rabbitmq
  start_neutron
  await neutron answering neutron
  await_identity
  seed networks
  say "neutron is up"
}

up_nova() {
  once placement-init placement-manage --config-file "$ETC/placement.conf" db sync
  start_wsgi placement /usr/bin/placement-api
  once nova-init init_nova
  await rabbitmq listening rabbitmq
  await placement answering placement
  await_identity
  start_daemon nova-conductor "$BIN/nova-conductor"
  start_daemon nova-scheduler "$BIN/nova-scheduler"
  start_daemon nova-api "$BIN/nova-api"
  start_daemon nova-compute "$BIN/nova-compute"
  await nova-api answering nova
  await nova-conductor consuming conductor
  await nova-scheduler consuming scheduler
  await nova-compute consuming compute.lab
  seed compute
  say "placement and nova are up"
}

up_octavia() {
  once octavia-init init_octavia
  # The id of the management network is known only once Neutron has made it.
  sed -i "s|@AMPHORA_NETWORK_ID@|$(<"$LAB_DIR/state/amphora-network-id")|" "$ETC/octavia.conf"
  start_daemon octavia-worker /usr/bin/octavia-worker
  start_octavia_providers
  start_wsgi octavia-api /usr/bin/octavia-wsgi
  await octavia-api answering octavia
  await octavia-worker consuming octavia_provisioning_v2
  say "octavia is up"
}

up_cinder() {
  once cinder-init "$BIN/cinder-manage" --config-file "$ETC/cinder.conf" db sync
  start_daemon cinder-scheduler "$BIN/cinder-scheduler"
  start_daemon cinder-volume "$BIN/cinder-volume"
  start_daemon cinder-api "$BIN/cinder-api"
  await cinder-api answering cinder
  await cinder-scheduler consuming cinder-scheduler
  await cinder-volume consuming cinder-volume.lab@lab
  seed volumes
  say "cinder is up"
}

up_heat() {
  once heat-init "$BIN/heat-manage" --config-file "$ETC/heat.conf" db_sync
  start_daemon heat-engine "$BIN/heat-engine"
  start_daemon heat-api "$BIN/heat-api"
  await heat-api answering heat
  await heat-engine consuming engine
  say "heat is up"
}
