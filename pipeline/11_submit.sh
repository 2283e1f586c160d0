#!/usr/bin/env bash
# Usage: 11_submit.sh TEST_SET -m MODEL [-m MODEL ...] --to de -o SYSTEM_FILE [--ref FILE] [options of fnmt submit]
# Decode a WMT test set with an ensemble, check and audit the result, score it, and record how it was made.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt submit "$@"
