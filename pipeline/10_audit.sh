#!/usr/bin/env bash
# Usage: [MAX_WRONG=PERCENT] 10_audit.sh CONFIG [key=value ...]
# Score the config's test sets. Then audit the trained and the fine-tuned model, into reports/audit.html.
# With MAX_WRONG, fail if any direction has more lines in the wrong language.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

stage fnmt test "$@"
exec fnmt audit ${MAX_WRONG:+--max-wrong "$MAX_WRONG"} --config "$@"
