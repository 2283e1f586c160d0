#!/usr/bin/env bash
# Usage: 05_factor.sh CONFIG [key=value ...]
# Give each pair its target language and domain.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step factor "$@"
