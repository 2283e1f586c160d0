#!/usr/bin/env bash
# Usage: [PROCESSES=N] 07_train.sh CONFIG [key=value ...]
# Train, or resume, with one process for each visible GPU, or with PROCESSES of them.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

processes=${PROCESSES:-$(python3 -c "import torch; print(torch.cuda.device_count())")}
if ((processes <= 1)); then
  exec fnmt train "$@"
fi
exec torchrun --standalone --nproc-per-node "$processes" --signals-to-handle SIGTERM,SIGINT,SIGHUP,SIGUSR1 \
  -m factored_nmt train "$@"
