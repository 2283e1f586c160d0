#!/usr/bin/env bash
# Usage: test.sh [--slow] [options of pytest]
# Installs all that the checks need, then runs lint, types and tests. --slow runs the slow tests instead of the others.
# Tests on real text need FNMT_DATA, and skip without it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh dev
PATH=$PWD/.venv/bin:$PATH
# The test oracle. Its pins on torch and NumPy are out of date, and it runs without them.
pip install --quiet --no-deps sockeye==3.1.34

ruff check .
ruff format --check .
mypy
lint-imports
shellcheck .ci/run scripts/*.sh pipeline/*
if [[ ${1:-} == --slow ]]; then
  exec pytest -m slow "${@:2}"
fi
exec pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
