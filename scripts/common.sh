# shellcheck shell=bash
# Sourced by the scripts beside it, which then run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# In Debian's notation: a system's default version if it is new enough, or else one that Debian 12 has.
libraries=('libboost-dev (>= 1.81) | libboost1.81-dev'
  'libboost-context-dev (>= 1.81) | libboost-context1.81-dev' libbz2-dev libcli11-dev libcsv-dev
  libfarmhash-dev libfmt-dev libgmock-dev libgtest-dev libhighwayhash-dev libhwy-dev
  libprotozero-dev librandom123-dev libre2-dev libsimdjson-dev libsuitesparse-dev libtbb-dev
  libutf8proc-dev libxxhash-dev libzip-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev)
# shellcheck disable=SC2034
build_packages=(ccache cmake g++ make ninja-build pkg-config python3 "${libraries[@]}")

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian; make sure that you have the equivalents of: $*" >&2
    return
  fi
  local plan as_root=() satisfy=(apt-get satisfy -y -qq --no-install-recommends "$@")
  plan=$("${satisfy[@]}" --simulate 2>/dev/null) && ! grep -q '^Inst ' <<<"$plan" && return
  echo "Installing what is missing of: $*"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${satisfy[@]}" >/dev/null
}

# Makes sure of Clang 19 or later, with its sanitizers, and names it in $clang.
# shellcheck disable=SC2034
need_clang() {
  need_packages 'clang (>= 1:19) | clang-19' 'libclang-rt-dev (>= 1:19) | libclang-rt-19-dev'
  clang=$(command -v clang++-19 || echo clang++)
}

# Makes sure that the Python environment $2, or .venv, has what scripts/requirements/$1.txt lists.
need_python() {
  need_packages python3-venv
  local venv=${2:-.venv}
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "scripts/requirements/$1.txt"
}

# Copies into the folder $1 the licences of the packages that are compiled into Sporadic, and of
# those that have the shared libraries named by the remaining arguments, such as tbb.
copy_notices() {
  local name files=(/usr/include/boost/version.hpp)
  local packages=(libcli11-dev libhighwayhash-dev libprotozero-dev librandom123-dev libxxhash-dev
    nlohmann-json3-dev)
  for name in "${@:2}"; do files+=("*/lib$name.so.*"); done
  for name in "${files[@]}"; do packages+=("$(dpkg-query --search "$name" | sed -n '1s/:.*//p')"); done
  for name in "${packages[@]}"; do cp "/usr/share/doc/$name/copyright" "$1/$name.txt"; done
}

# Configures the folder $1 with the remaining arguments. A folder keeps the generator that it has.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$1" --log-level=WARNING \
    -DSPORADIC_WERROR="${SPORADIC_WERROR:-OFF}" -DSPORADIC_PYTHON=OFF "${@:2}"
}

# The same with the Python package, for which .venv gets what the build needs.
configure_with_python() {
  need_packages python3-dev
  need_python extension
  configure "$@" -DSPORADIC_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
}

# After scripts/build, builds the Python package in build/python, on the library that is there, and
# makes it importable in the environment $1, or .venv.
need_sporadic() {
  configure_with_python build
  cmake --build build --parallel "$(nproc)" --target sporadic_python
  local packages
  packages=$("${1:-.venv}/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  echo "$PWD/build/python" >"$packages/sporadic.pth"
}
