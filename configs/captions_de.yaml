# English captions into German, as well as 26 minutes on one core allow. scripts/experiments/captions_recipe.py trains
# this and a wider model, and scores the two as an ensemble. The data is Multi30k, as in captions.yaml.
workdir: ../runs/captions_de
directions: [en-de]
train:
  - domain: captions
    files: {en: "${FNMT_DATA}/captions/train.en.gz", de: "${FNMT_DATA}/captions/train.de.gz"}
valid:
  - domain: captions
    files: {en: "${FNMT_DATA}/captions/valid.en.gz", de: "${FNMT_DATA}/captions/valid.de.gz"}
seed: 2
subwords: {vocab_size: 6000}
model: {encoder_layers: 4, decoder_layers: 3, width: 192, feed_forward: 512}
training: {max_updates: 6500, dropout: 0.25, weight_decay: 0.2, validate_every: 500, valid_lines: 0, average_last: 2}
