#!/usr/bin/env bash
# Usage: 01_filter.sh CONFIG [key=value ...]
# Drop unusable pairs, and count them by corpus and rule.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step filter "$@"
