# English captions into German, French and Czech, improved by the model's own back-translations of German captions.
#
#   ROUNDS=1 pipeline/run_all.sh configs/backtranslation.yaml
#
# The model must translate de-en to back-translate for en-de. The data is Multi30k, as in captions.yaml.
workdir: ../runs/backtranslation
directions: [en-de, en-fr, en-cs, de-en]
train:
  - domain: captions
    files:
      en: ${FNMT_DATA}/captions/train.en.gz
      de: ${FNMT_DATA}/captions/train.de.gz
      fr: ${FNMT_DATA}/captions/train.fr.gz
      cs: ${FNMT_DATA}/captions/train.cs.gz
valid:
  - domain: captions
    files:
      en: ${FNMT_DATA}/captions/valid.en.gz
      de: ${FNMT_DATA}/captions/valid.de.gz
      fr: ${FNMT_DATA}/captions/valid.fr.gz
      cs: ${FNMT_DATA}/captions/valid.cs.gz
test:
  - domain: captions
    files:
      en: ${FNMT_DATA}/captions/test.en.gz
      de: ${FNMT_DATA}/captions/test.de.gz
      fr: ${FNMT_DATA}/captions/test.fr.gz
      cs: ${FNMT_DATA}/captions/test.cs.gz
monolingual:
  - domain: captions
    files: {de: "${FNMT_DATA}/captions/mono.de.gz"}
subwords: {vocab_size: 8000}
model: {preset: small}
training: {max_updates: 1500, validate_every: 500}
finetuning: {max_updates: 1000}
