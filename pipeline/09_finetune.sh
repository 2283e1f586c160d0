#!/usr/bin/env bash
# Usage: [PROCESSES=N] 09_finetune.sh CONFIG [round=N] [key=value ...]
# Fine-tune under the guard, or resume, with one process for each visible GPU, or with PROCESSES of them.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

stage fnmt finetune --prepare-only "$@" >/dev/null # so that no rank waits for it; the next command shows the report
exec_on_all_gpus finetune "$@"
