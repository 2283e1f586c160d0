#!/usr/bin/env bash
# Usage: 04_sentencepiece.sh CONFIG [key=value ...]
# Learn the shared subword vocabulary, and segment.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step sentencepiece "$@"
