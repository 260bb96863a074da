#!/usr/bin/env bash
# Installs conda-forge's MongoDB for the tests, as /usr/local/bin/mongod. Needs micromamba, and root on Debian.
set -euo pipefail
prefix=/opt/cupel-mongodb

command -v micromamba >/dev/null || { echo 'Install micromamba, or put a mongod on the PATH.' >&2; exit 1; }
if [ ! -x "$prefix/bin/mongod" ]; then
  CONDA_OVERRIDE_GLIBC=2.36 micromamba create -y -q -p "$prefix" -c conda-forge --platform linux-64 mongodb=8.0
fi

emulator=
if [ "$(uname -m)" != x86_64 ]; then
  # Only the x86-64 build can be had everywhere, so other processors emulate it.
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends qemu-user-static libc6-amd64-cross
  emulator='qemu-x86_64-static -cpu max -L /usr/x86_64-linux-gnu -E LD_LIBRARY_PATH=/usr/x86_64-linux-gnu/lib'
fi
printf '#!/bin/sh\nexec %s %s "$@"\n' "$emulator" "$prefix/bin/mongod" >/usr/local/bin/mongod
chmod +x /usr/local/bin/mongod
