#!/usr/bin/env bash
# Installs factored_nmt, trains a small model on the embedded sample, and shows what it does.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh
PATH=$PWD/.venv/bin:$PATH
python scripts/sample/write_sample.py data/sample
fnmt run configs/quickstart.yaml

model=runs/quickstart/model
show() {
  printf '\n%s  (--domain %s)\n' "$2" "$1"
  for language in de fr cs; do
    printf '  %s  ' "$language"
    fnmt translate -m $model --to "$language" --domain "$1" <<<"$2"
  done
}
show everyday "My sister is reading a book in the garden."
show survey "How much do you trust the police?"
show everyday "Do you have time on Monday?"
show survey "Do you have time on Monday?"

printf '\nThe audit of the German survey output, and of the French output checked as if it were German:\n'
fnmt audit --lang de runs/quickstart/reports/test.survey.en-de.txt --source data/sample/survey/test.en
fnmt audit --lang de runs/quickstart/reports/test.survey.en-fr.txt --source data/sample/survey/test.en

cat <<'END'

The sample is model-written, from a few dozen sentence patterns, and its test lines follow the same patterns. The scores
show that the installation works. They say nothing about real text, which this model cannot translate.
For a model trained on real text, run:

  source .venv/bin/activate
  fnmt run configs/captions.yaml
END
