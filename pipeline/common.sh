# shellcheck shell=bash
# Sourced by each launcher: finds fnmt and torchrun, and checks for the config.
set -euo pipefail

pipeline=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if ! command -v fnmt >/dev/null; then
  PATH=$pipeline/../.venv/bin:$PATH
fi

if [[ $# -eq 0 || $1 == -h || $1 == --help ]]; then
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck' >&2
  exit 2
fi
if ! command -v fnmt >/dev/null; then
  echo "fnmt is not on the PATH; activate its environment, or run scripts/install.sh" >&2
  exit 2
fi
# torchrun otherwise kills its workers 30 s after a signal, which a large checkpoint can outlast.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-280}
# Python and torchrun must come from fnmt's own environment.
PATH=$(dirname "$(readlink -f "$(command -v fnmt)")"):$PATH

exec_on_all_gpus() {
  local processes=${PROCESSES:-$(python3 -c "import torch; print(torch.cuda.device_count())")}
  if ((processes <= 1)); then
    exec fnmt "$@"
  fi
  exec torchrun --standalone --nproc-per-node "$processes" --signals-to-handle SIGTERM,SIGINT,SIGHUP,SIGUSR1 \
    -m factored_nmt "$@"
}

# Passes signals on, so that stopping this script lets training save and leave.
stage() {
  "$@" &
  local child=$! status
  trap 'kill -TERM "$child"' TERM INT HUP USR1
  until status=0 && wait "$child" || status=$?; ! kill -0 "$child" 2>/dev/null; do :; done
  return "$status"
}
