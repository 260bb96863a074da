#!/usr/bin/env bash
# Installs conda-forge's Trino for the tests. It is plain Java, and runs on Debian's Java 17. Needs micromamba.
set -euo pipefail
prefix=/opt/cupel-trino-server
[ -d "$prefix/opt/trino-server/lib" ] ||
  CONDA_OVERRIDE_GLIBC=2.36 micromamba create -y -q -p "$prefix" -c conda-forge --platform linux-64 --no-deps trino-server=434
