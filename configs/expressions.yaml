# The baseline of scripts/experiments/expressions.py: English into Czech and German. The script mixes expressions in.
workdir: ../runs/expressions
directions: [en-cs, en-de]
subwords: {vocab_size: 8000}
model: {encoder_layers: 3, decoder_layers: 2, width: 192, feed_forward: 512}
training: {max_updates: 2400, validate_every: 2400, valid_lines: 0, average_last: 1}

train:
  - name: captions
    files:
      en: ${FNMT_DATA}/captions/train.en.gz
      cs: ${FNMT_DATA}/captions/train.cs.gz
      de: ${FNMT_DATA}/captions/train.de.gz
  - name: news
    files:
      en: ${FNMT_DATA}/news/train.en.gz
      cs: ${FNMT_DATA}/news/train.cs.gz
      de: ${FNMT_DATA}/news/train.de.gz
