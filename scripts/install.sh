#!/usr/bin/env bash
# Usage: install.sh [EXTRAS]
# Makes .venv in the checkout and installs factored_nmt into it, at the PyTorch version that the tests use.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "factored_nmt needs Python 3.11 or later; set PYTHON to one" >&2
  exit 2
fi
[[ -x .venv/bin/pip ]] || "$python" -m venv .venv
echo "Installing into $PWD/.venv" >&2
.venv/bin/pip install --quiet --constraint scripts/constraints.txt --editable ".${1:+[$1]}"
