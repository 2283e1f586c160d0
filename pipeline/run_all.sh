#!/usr/bin/env bash
# Usage: [ROUNDS=N] run_all.sh CONFIG [key=value ...]
# The whole job on all GPUs of this machine. Running it again resumes.
# ROUNDS adds that many rounds of back-translation and fine-tuning.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

stage fnmt prepare "$@"
stage "$pipeline/07_train.sh" "$@"
for ((round = 1; round <= ${ROUNDS:-0}; round++)); do
  stage "$pipeline/08_backtranslate.sh" "$@" "round=$round"
  stage "$pipeline/09_finetune.sh" "$@" "round=$round"
done
stage "$pipeline/10_audit.sh" "$@"
