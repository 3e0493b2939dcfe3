# shellcheck shell=bash
# The database, the cache and the message queue.

sql() { mariadb --defaults-file="$ETC/mariadb.cnf" --user=root "$@"; }

create_databases() {
  printf 'CREATE DATABASE IF NOT EXISTS %s;\n' "${PROJECTS[@]}" nova_api nova_cell0 | sql --batch
  render accounts.sql | sql --batch
}

up_mariadb() {
  once mariadb-datadir mariadb-install-db --defaults-file="$ETC/mariadb.cnf" \
    --auth-root-authentication-method=normal --skip-test-db
  start mariadb mariadbd --defaults-file="$ETC/mariadb.cnf" --user="$(id -un)"
  await mariadb sql -e 'SELECT 1'
  once mariadb-databases create_databases
}

up_memcached() {
  start memcached memcached -l 127.0.0.1 -p "$(port memcached)" -U 0 -t 1 -u "$(id -un)"
}

up_rabbitmq() {
  local state=$LAB_DIR/state/rabbitmq
  start epmd epmd -address 127.0.0.1 -port "$(port epmd)"
  await epmd listening epmd
  start rabbitmq env HOME="$state" \
    ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT="$(port epmd)" \
    ERL_AFLAGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}' \
    RABBITMQ_NODENAME=lab@localhost RABBITMQ_DIST_PORT="$(port erlang)" \
    RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE="$ETC/rabbitmq.conf" \
    RABBITMQ_ENABLED_PLUGINS_FILE="$state/plugins" \
    RABBITMQ_MNESIA_BASE="$state/mnesia" RABBITMQ_LOG_BASE="$state" RABBITMQ_LOGS=- \
    /usr/lib/rabbitmq/bin/rabbitmq-server
}
