#!/usr/bin/env bash
# Usage: 10_audit.sh CONFIG [key=value ...]
# Translate the config's test sets, score them, and count the lines in the wrong language.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt test "$@"
