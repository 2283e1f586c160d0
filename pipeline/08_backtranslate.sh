#!/usr/bin/env bash
# Usage: 08_backtranslate.sh CONFIG [round=N] [key=value ...]
# Make synthetic pairs from the config's monolingual text, or resume, with one process for each visible GPU.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt backtranslate "$@"
