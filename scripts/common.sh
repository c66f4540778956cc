# shellcheck shell=bash
# Sourced by the scripts beside it, which then run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034
build_packages=(ccache cmake g++ make ninja-build pkg-config
  libboost1.81-dev libboost-context1.81-dev libcli11-dev libfarmhash-dev libfmt-dev libgmock-dev
  libgtest-dev libhwy-dev librandom123-dev libsuitesparse-dev libtbb-dev libzip-dev nlohmann-json3-dev)

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian; make sure that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes sure that the Python environment $2, or .venv, has what scripts/requirements/$1.txt lists.
need_python() {
  need_packages python3-venv
  local venv=${2:-.venv}
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "scripts/requirements/$1.txt"
}

# Joins the sources of each target, so that the headers they share are read once: clang-tidy spends
# most of its time in those. Local names must therefore differ within a target.
# shellcheck disable=SC2034
joined=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16)

# Configures the folder $1 with the remaining arguments. A folder keeps the generator that it has.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$1" --log-level=WARNING \
    -DSPORADIC_WERROR="${SPORADIC_WERROR:-OFF}" "${@:2}"
}
