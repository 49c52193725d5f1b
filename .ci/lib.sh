# Shared by the scripts beside it. Gives them the checkout as their folder, and $scratch until they end.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where the published schemas and samples are: see test/conformance/material.js.
export CONFORMANCE_DIR=${CONFORMANCE_DIR:-$PWD/../shared}

scratch=$(mktemp -d)
clean_up() { rm -rf --one-file-system "$scratch"; }
trap clean_up EXIT

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  local log=$scratch/quiet.$BASHPID.log
  "$@" >"$log" 2>&1 && return
  tail -n 100 "$log" >&2
  fail "$*"
}

# Parts that run side by side take turns at apt.
with_apt() (
  flock 9
  "$@" 9>&-
) 9</var/lib/dpkg

install_missing() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  quietly apt-get update
  DEBIAN_FRONTEND=noninteractive quietly apt-get -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-unsafe-io \
    install -y --no-install-recommends "${missing[@]}"
}

install_stopped() (
  local service before=(/etc/init.d/*) policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$policy"
  fi
  install_missing "$@"
  for service in /etc/init.d/*; do
    [[ " ${before[*]} " == *" $service "* ]] || quietly update-rc.d "${service##*/}" disable
  done
)

need_packages() { with_apt install_missing "$@"; }

# For programs that the tests start by themselves. Debian would start each as a service, now and at every boot.
need_servers() { with_apt install_stopped "$@"; }

# Each install builds the SQLite binding from its source. With a cache, only the first one pays for that.
need_compilers() {
  need_packages python3 make g++ ccache
  export CCACHE_DIR=${CCACHE_DIR:-$scratch/ccache} CC='ccache cc' CXX='ccache g++' CFLAGS=-O1 CXXFLAGS=-O1 JOBS=max
}

need_node_modules() {
  [[ -d node_modules ]] || quietly npm ci
}

need_build() {
  need_node_modules
  [[ -v DIST_IS_BUILT ]] || quietly npm run build
}

first_mirror() {
  local mirrors
  mirrors=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages')
  if [[ -z $mirrors ]]; then
    quietly apt-get update
    mirrors=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages')
  fi
  [[ -n $mirrors ]] || fail "apt's sources name no Debian mirror"
  echo "${mirrors%%$'\n'*}"
}

debian_mirror() { with_apt first_mirror; }

# The files that a commit made now would hold.
copy_checkout() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard -- . ':!node_modules' |
    tar --null --ignore-failed-read -cf - -T - | tar -xf - -C "$1"
}

check() {
  local name files=()
  for name; do files+=("test/ops/$name.check.js"); done
  node test/run.js --on-disk "${files[@]}"
}
