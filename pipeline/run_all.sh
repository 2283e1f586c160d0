#!/usr/bin/env bash
# Usage: run_all.sh CONFIG [key=value ...]
# The whole job on all GPUs of this machine. Running it again resumes.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

fnmt prepare "$@"
"$pipeline/07_train.sh" "$@"
"$pipeline/10_audit.sh" "$@"
