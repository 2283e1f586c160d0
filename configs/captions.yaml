# English image captions into German, French and Czech, from one model. Five minutes of training on two cores.
#
# The data is Multi30k (Elliott et al., 2016, 2017; Barrault et al., 2018). It is read from $FNMT_DATA/captions, and
# downloaded if it is not there. Without FNMT_DATA, that folder is data/captions in the checkout.
workdir: ../runs/captions
directions: [en-de, en-fr, en-cs]
train:
  - domain: captions
    files:
      en: ${FNMT_DATA:-../data}/captions/train.en.gz
      de: ${FNMT_DATA:-../data}/captions/train.de.gz
      fr: ${FNMT_DATA:-../data}/captions/train.fr.gz
      cs: ${FNMT_DATA:-../data}/captions/train.cs.gz
valid:
  - domain: captions
    files:
      en: ${FNMT_DATA:-../data}/captions/valid.en.gz
      de: ${FNMT_DATA:-../data}/captions/valid.de.gz
      fr: ${FNMT_DATA:-../data}/captions/valid.fr.gz
      cs: ${FNMT_DATA:-../data}/captions/valid.cs.gz
test:
  - domain: captions
    files:
      en: ${FNMT_DATA:-../data}/captions/test.en.gz
      de: ${FNMT_DATA:-../data}/captions/test.de.gz
      fr: ${FNMT_DATA:-../data}/captions/test.fr.gz
      cs: ${FNMT_DATA:-../data}/captions/test.cs.gz
subwords: {vocab_size: 8000}
model: {preset: small}
training: {max_minutes: 5}

download:
  url: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw
  folder: ${FNMT_DATA:-../data}/captions
  files:
    train.en.gz: {remote: train.en.gz, sha256: 460a15fbd157e34a7a9957ee388c1ca247fe47af3ef25fb50442af6c274e0fc6}
    train.de.gz: {remote: train.de.gz, sha256: 2c2b73fd2b548fbcde3a875e0a78d6ee94d498bfdee6bd3eae3945779e9ddf72}
    train.fr.gz: {remote: train.fr.gz, sha256: 5925a3c18f1587b6b54b87743106e6e8ab93618edb6f65d19eac0621f853a10d}
    train.cs.gz: {remote: train.cs.gz, sha256: 2be68b38c8d586ff4f54eb13cc6e1baaaa053695b3f070d3038303a47f2268da}
    valid.en.gz: {remote: val.en.gz, sha256: 1f2a23d992769b5b3d209b0a10dd0b77c08cceb1f20dfb97ed0aafa49d107227}
    valid.de.gz: {remote: val.de.gz, sha256: 660e09eb7e1da2f856ea13ee5ad3cf6d36b3d5b0b733c857e94c5747a3dfc660}
    valid.fr.gz: {remote: val.fr.gz, sha256: 5304e444d842e962b2dda4d816b70b22a1765b15401642b7ca37a67477e708dc}
    valid.cs.gz: {remote: val.cs.gz, sha256: d53827e469b0a1ca8d57e9e26b2b64c4bc4b33f5479c7b03ae87ae5c882c3e33}
    test.en.gz: {remote: test_2016_flickr.en.gz, sha256: 399a4382932c1aadd3ceb9bef1008d388a64c76d4ae4e9d4728c6f4301cac182}
    test.de.gz: {remote: test_2016_flickr.de.gz, sha256: 4be6b5b3236b79c25475c6bb829800a7ce559e9ba7a1f6c2394fe4d40be46d16}
    test.fr.gz: {remote: test_2016_flickr.fr.gz, sha256: cb3160d69b002bb638e66cc7612fcd56cb0af82eadc9c142dedc438afb885ef6}
    test.cs.gz: {remote: test_2016_flickr.cs.gz, sha256: 45adb85f688de8407fddcbe1b36dca15d12aab868149b337e2576f2d6d2ff8d8}
