#!/usr/bin/env bash
# Usage: [PROCESSES=N] 07_train.sh CONFIG [key=value ...]
# Train, or resume, with one process for each visible GPU, or with PROCESSES of them.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec_on_all_gpus train "$@"
