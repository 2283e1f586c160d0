#!/usr/bin/env bash
# Usage: 06_shard.sh CONFIG [key=value ...]
# Shuffle the pairs into equal shards.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

exec fnmt prepare --step shard "$@"
