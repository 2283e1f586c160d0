#!/usr/bin/env bash
# Usage: [ROUNDS=N] run_all.sh CONFIG [key=value ...]
# The whole job on all GPUs of this machine. Running it again resumes.
# ROUNDS adds that many rounds of back-translation and fine-tuning.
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
for ((round = 1; round <= ${ROUNDS:-0}; round++)); do
  stage "$pipeline/08_backtranslate.sh" "$@" "round=$round"
  stage "$pipeline/09_finetune.sh" "$@" "round=$round"
done
stage "$pipeline/10_audit.sh" "$@"
