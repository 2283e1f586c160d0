#!/usr/bin/env bash
# Usage: 03_truecase.sh CONFIG [key=value ...]
# Learn a truecaser for each language, and apply it.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step truecase "$@"
