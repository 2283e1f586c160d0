#!/usr/bin/env bash
# Usage: train_sockeye.sh CONFIG FOLDER [key=value ...] [-- options of sockeye-train]
# Prepare the data, write it to FOLDER/data as piece and factor files, and train stock Sockeye in FOLDER/model.
# shellcheck source=pipeline/common.sh
source "$(dirname "$0")/common.sh"

config=$1 folder=${2:?give a folder for Sockeye after the config}
shift 2
overrides=()
while [[ $# -gt 0 && $1 != -- ]]; do
  overrides+=("$1")
  shift
done
shift || true

data=$folder/data
fnmt prepare "$config" "${overrides[@]}"
[[ -d $folder/model ]] || fnmt export tokens "$config" "${overrides[@]}" -o "$data" # a resume keeps its data
exec sockeye-train --output "$folder/model" --shared-vocab --source-factors-combine sum \
  --source "$data/train.source" --source-factors "$data/train.language" "$data/train.domain" \
  --target "$data/train.target" \
  --validation-source "$data/valid.source" --validation-source-factors "$data/valid.language" "$data/valid.domain" \
  --validation-target "$data/valid.target" "$@"
