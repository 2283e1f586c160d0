# A translation model to serve as the predictor of `fnmt qe train --arch postech`. It has seen none of the text that the
# estimators learn from or are tested on. NTREX is its only Estonian.
workdir: ../runs/predictor
directions: [en-de, de-en, et-en]
subwords: {vocab_size: 8000}
model: {encoder_layers: 3, decoder_layers: 3, width: 192, feed_forward: 512}
training: {max_updates: 4000, dropout: 0.15, valid_lines: 0, average_last: 1}

train:
  - name: news
    weight: 3
    files: {en: "${FNMT_DATA}/news/train.en.gz", de: "${FNMT_DATA}/news/train.de.gz"}
  - name: ntrex
    weight: 3
    files: {en: "${FNMT_DATA}/news/test.en.gz", de: "${FNMT_DATA}/news/test.de.gz", et: "${FNMT_DATA}/news/test.et.gz"}
  - name: everyday
    files: {en: "${FNMT_DATA}/everyday/en-de.en.gz", de: "${FNMT_DATA}/everyday/en-de.de.gz"}
  - name: captions
    weight: 0.5
    files: {en: "${FNMT_DATA}/captions/train.en.gz", de: "${FNMT_DATA}/captions/train.de.gz"}
valid:
  - files: {en: "${FNMT_DATA}/news/valid.en.gz", de: "${FNMT_DATA}/news/valid.de.gz"}
