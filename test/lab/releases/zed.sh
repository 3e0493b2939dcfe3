# shellcheck shell=bash
# OpenStack Zed, from the packages of this Debian 12 machine.

DEFAULT_NAME=openstack-lab
DEFAULT_PORT_BASE=15000
PACKAGES+=(python3-{openstackclient,octaviaclient,heatclient})

install_packages() {
  local deb apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
  export DEBIAN_FRONTEND=noninteractive

  # Debian's packages ask policy-rc.d before they start a daemon; 101 means "do not".
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'rm -rf "$scratch" /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
  fi
  ! /usr/sbin/policy-rc.d mariadb start || die "/usr/sbin/policy-rc.d would let daemons start"
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${PACKAGES[@]}"

  (cd "$scratch" && "${apt[@]}" download "${UNPACKED_PACKAGES[@]}")
  for deb in "$scratch"/*.deb; do dpkg-deb --extract "$deb" "$LAB_PREFIX"; done
}

enter_release() { :; }

start_octavia_providers() { :; }

start_neutron() { start_daemon neutron "$BIN/neutron-server"; }
