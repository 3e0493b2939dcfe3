# shellcheck shell=bash
# Barbican, Manila and Designate.

up_barbican() {
  # Barbican ignores --config-file, but looks in the home folder.
  ln -sf "$ETC/barbican.conf" "$HOME/barbican.conf"
  once barbican-init barbican-manage db upgrade
  start_wsgi barbican "$HERE/python/barbican.wsgi"
  await barbican answering barbican
  say "barbican is up"
}

up_manila() {
  once manila-init manila-manage --config-file "$ETC/manila.conf" db sync
  start_daemon manila-scheduler manila-scheduler
  start_daemon manila-api manila-api
  # The scheduler would miss the first report of a backend that started before it.
  await manila-scheduler consuming manila-scheduler
  start_daemon manila-share manila-share
  await manila-api answering manila
  await manila-share consuming manila-share.lab@lab
  seed shares
  say "manila is up"
}

up_designate() {
  local manage=(designate-manage --config-file "$ETC/designate.conf")
  once designate-init "${manage[@]}" database sync
  start_daemon designate-central designate-central
  start_daemon designate-api designate-api
  await designate-central consuming central
  once designate-pool "${manage[@]}" pool update --file "$HERE/conf/2025.1/pools.yaml"
  start_daemon designate-worker designate-worker
  start_daemon designate-producer designate-producer
  await designate-api answering designate
  await designate-worker consuming worker
  say "designate is up"
}
