# The survey system of the EU's SSHOC project, on English and German questionnaires from the MCSQ corpus.
# The split is shuffled, as in that project's report, so most test lines are also in train. `fnmt prepare` counts them.
workdir: ../runs/sshoc
directions: [en-de, de-en]
train:
  - domain: survey
    files:
      en: ${FNMT_DATA}/survey/shuffled/train.en.gz
      de: ${FNMT_DATA}/survey/shuffled/train.de.gz
valid:
  - domain: survey
    files:
      en: ${FNMT_DATA}/survey/shuffled/valid.en.gz
      de: ${FNMT_DATA}/survey/shuffled/valid.de.gz
test:
  - domain: survey
    files:
      en: ${FNMT_DATA}/survey/shuffled/test.en.gz
      de: ${FNMT_DATA}/survey/shuffled/test.de.gz

filter: {drop_duplicates: false}  # how often a wording recurs tells which one is standard
text: {tokenizer: none, truecase: false}
shards: {max_pieces: 150, overlong: clip}
model: {preset: big}
training:
  batch_tokens: 2900
  optimizer: adafactor
  schedule: inverse_sqrt
  warmup_updates: 8000
  max_updates: 500000
  dropout: 0
decoding: {beam: 4, length_penalty: 1.0}
