# The University of Tartu's WMT19 system. It was trained on four GPUs:
#
#   pipeline/run_all.sh configs/wmt19_tartu.yaml
#
# Join the WMT19 corpora of each language pair into one pair of files for each domain, and delete the entries for which
# you have no data.
#
#   news   News Commentary, Rapid, EESC, EMEA, ECB, earlier test sets
#   subs   subtitles
#   off    Europarl and the like
#   other  the rest
workdir: ../runs/wmt19_tartu
directions: [cs-en, en-cs, de-en, en-de, de-fr, fr-de, en-fi, fi-en, en-lt, lt-en]

subwords: {vocab_size: 90000, sample_lines: 50000000}
shards: {pairs: 1000000}
model: {preset: big, factor_combine: concat, factor_width: 8}  # 6+6 layers, width 1024, 16 heads
training:
  batch_tokens: 6000  # on each GPU
  optimizer: adam
  schedule: plateau
  max_updates: 1000000
  patience: 32

train:
  - name: news.cs-en
    domain: news
    files: {cs: "${FNMT_DATA}/wmt19/news.cs-en.cs.gz", en: "${FNMT_DATA}/wmt19/news.cs-en.en.gz"}
  - name: news.de-en
    domain: news
    files: {de: "${FNMT_DATA}/wmt19/news.de-en.de.gz", en: "${FNMT_DATA}/wmt19/news.de-en.en.gz"}
  - name: news.de-fr
    domain: news
    files: {de: "${FNMT_DATA}/wmt19/news.de-fr.de.gz", fr: "${FNMT_DATA}/wmt19/news.de-fr.fr.gz"}
  - name: news.en-fi
    domain: news
    files: {en: "${FNMT_DATA}/wmt19/news.en-fi.en.gz", fi: "${FNMT_DATA}/wmt19/news.en-fi.fi.gz"}
  - name: news.en-lt
    domain: news
    files: {en: "${FNMT_DATA}/wmt19/news.en-lt.en.gz", lt: "${FNMT_DATA}/wmt19/news.en-lt.lt.gz"}
  - name: subs.cs-en
    domain: subs
    files: {cs: "${FNMT_DATA}/wmt19/subs.cs-en.cs.gz", en: "${FNMT_DATA}/wmt19/subs.cs-en.en.gz"}
  - name: subs.de-en
    domain: subs
    files: {de: "${FNMT_DATA}/wmt19/subs.de-en.de.gz", en: "${FNMT_DATA}/wmt19/subs.de-en.en.gz"}
  - name: subs.de-fr
    domain: subs
    files: {de: "${FNMT_DATA}/wmt19/subs.de-fr.de.gz", fr: "${FNMT_DATA}/wmt19/subs.de-fr.fr.gz"}
  - name: subs.en-fi
    domain: subs
    files: {en: "${FNMT_DATA}/wmt19/subs.en-fi.en.gz", fi: "${FNMT_DATA}/wmt19/subs.en-fi.fi.gz"}
  - name: subs.en-lt
    domain: subs
    files: {en: "${FNMT_DATA}/wmt19/subs.en-lt.en.gz", lt: "${FNMT_DATA}/wmt19/subs.en-lt.lt.gz"}
  - name: off.cs-en
    domain: off
    files: {cs: "${FNMT_DATA}/wmt19/off.cs-en.cs.gz", en: "${FNMT_DATA}/wmt19/off.cs-en.en.gz"}
  - name: off.de-en
    domain: off
    files: {de: "${FNMT_DATA}/wmt19/off.de-en.de.gz", en: "${FNMT_DATA}/wmt19/off.de-en.en.gz"}
  - name: off.de-fr
    domain: off
    files: {de: "${FNMT_DATA}/wmt19/off.de-fr.de.gz", fr: "${FNMT_DATA}/wmt19/off.de-fr.fr.gz"}
  - name: off.en-fi
    domain: off
    files: {en: "${FNMT_DATA}/wmt19/off.en-fi.en.gz", fi: "${FNMT_DATA}/wmt19/off.en-fi.fi.gz"}
  - name: off.en-lt
    domain: off
    files: {en: "${FNMT_DATA}/wmt19/off.en-lt.en.gz", lt: "${FNMT_DATA}/wmt19/off.en-lt.lt.gz"}
  - name: other.cs-en
    domain: other
    files: {cs: "${FNMT_DATA}/wmt19/other.cs-en.cs.gz", en: "${FNMT_DATA}/wmt19/other.cs-en.en.gz"}
  - name: other.de-en
    domain: other
    files: {de: "${FNMT_DATA}/wmt19/other.de-en.de.gz", en: "${FNMT_DATA}/wmt19/other.de-en.en.gz"}
  - name: other.de-fr
    domain: other
    files: {de: "${FNMT_DATA}/wmt19/other.de-fr.de.gz", fr: "${FNMT_DATA}/wmt19/other.de-fr.fr.gz"}
  - name: other.en-fi
    domain: other
    files: {en: "${FNMT_DATA}/wmt19/other.en-fi.en.gz", fi: "${FNMT_DATA}/wmt19/other.en-fi.fi.gz"}
  - name: other.en-lt
    domain: other
    files: {en: "${FNMT_DATA}/wmt19/other.en-lt.en.gz", lt: "${FNMT_DATA}/wmt19/other.en-lt.lt.gz"}
valid:
  - name: dev.cs-en
    domain: news
    files: {cs: "${FNMT_DATA}/wmt19/dev.cs-en.cs.gz", en: "${FNMT_DATA}/wmt19/dev.cs-en.en.gz"}
  - name: dev.de-en
    domain: news
    files: {de: "${FNMT_DATA}/wmt19/dev.de-en.de.gz", en: "${FNMT_DATA}/wmt19/dev.de-en.en.gz"}
  - name: dev.de-fr
    domain: news
    files: {de: "${FNMT_DATA}/wmt19/dev.de-fr.de.gz", fr: "${FNMT_DATA}/wmt19/dev.de-fr.fr.gz"}
  - name: dev.en-fi
    domain: news
    files: {en: "${FNMT_DATA}/wmt19/dev.en-fi.en.gz", fi: "${FNMT_DATA}/wmt19/dev.en-fi.fi.gz"}
  - name: dev.en-lt
    domain: news
    files: {en: "${FNMT_DATA}/wmt19/dev.en-lt.en.gz", lt: "${FNMT_DATA}/wmt19/dev.en-lt.lt.gz"}
monolingual:  # 3 million lines each
  - {domain: news, files: {cs: "${FNMT_DATA}/wmt19/mono.cs.gz"}}
  - {domain: news, files: {de: "${FNMT_DATA}/wmt19/mono.de.gz"}}
  - {domain: news, files: {en: "${FNMT_DATA}/wmt19/mono.en.gz"}}
  - {domain: news, files: {fi: "${FNMT_DATA}/wmt19/mono.fi.gz"}}
  - {domain: news, files: {fr: "${FNMT_DATA}/wmt19/mono.fr.gz"}}
  - {domain: news, files: {lt: "${FNMT_DATA}/wmt19/mono.lt.gz"}}
