#!/usr/bin/env bash
# Usage: 02_tokenize.sh CONFIG [key=value ...]
# Tokenize as Moses does.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step tokenize "$@"
