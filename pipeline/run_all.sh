#!/usr/bin/env bash
# Usage: run_all.sh CONFIG [key=value ...]
# The whole job on all GPUs of this machine. Running it again resumes.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

# Passes signals on, so that stopping this script lets training save and leave.
stage() {
  "$@" &
  local child=$! status
  trap 'kill -TERM "$child"' TERM INT HUP USR1
  until status=0 && wait "$child" || status=$?; ! kill -0 "$child" 2>/dev/null; do :; done
  return "$status"
}

stage fnmt prepare "$@"
stage "$pipeline/07_train.sh" "$@"
stage "$pipeline/10_audit.sh" "$@"
