# One model for English with German, French, Czech, Finnish, Lithuanian and Russian, both ways, in eight domains.
# docs/performance.md names the sources of the data.
workdir: ../runs/mixed
directions: [en-de, de-en, en-fr, fr-en, en-cs, cs-en, en-fi, fi-en, en-lt, lt-en, en-ru, ru-en]
subwords: {vocab_size: 16000}
model: {preset: small}
training: {max_minutes: 30, temperature: 2}

train:
  - name: news
    domain: news
    files:
      en: ${FNMT_DATA}/news/train.en.gz
      de: ${FNMT_DATA}/news/train.de.gz
      fr: ${FNMT_DATA}/news/train.fr.gz
      cs: ${FNMT_DATA}/news/train.cs.gz
  - name: captions
    domain: captions
    files:
      en: ${FNMT_DATA}/captions/train.en.gz
      de: ${FNMT_DATA}/captions/train.de.gz
      fr: ${FNMT_DATA}/captions/train.fr.gz
      cs: ${FNMT_DATA}/captions/train.cs.gz
  - name: everyday.de
    domain: everyday
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/everyday/en-de.en.gz
      de: ${FNMT_DATA}/everyday/en-de.de.gz
  - name: everyday.fr
    domain: everyday
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/everyday/en-fr.en.gz
      fr: ${FNMT_DATA}/everyday/en-fr.fr.gz
  - name: everyday.fi
    domain: everyday
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/everyday/en-fi.en.gz
      fi: ${FNMT_DATA}/everyday/en-fi.fi.gz
  - name: everyday.cs
    domain: everyday
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/everyday/en-cs.en.gz
      cs: ${FNMT_DATA}/everyday/en-cs.cs.gz
  - name: everyday.lt
    domain: everyday
    split: {valid: 100, test: 100}
    files:
      en: ${FNMT_DATA}/everyday/en-lt.en.gz
      lt: ${FNMT_DATA}/everyday/en-lt.lt.gz
  - name: parliament
    domain: parliament
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/parliament/train.en.gz
      fr: ${FNMT_DATA}/parliament/train.fr.gz
  - name: subtitles
    domain: subtitles
    split: {valid: 500, test: 500}
    files:
      en: ${FNMT_DATA}/subtitles/train.en.gz
      fr: ${FNMT_DATA}/subtitles/train.fr.gz
  - name: chat
    domain: chat
    files:
      en: ${FNMT_DATA}/chat/train.en.gz
      de: ${FNMT_DATA}/chat/train.de.gz
  - name: survey.de
    domain: survey
    filter: &survey {numbers: ignore}  # cards and amounts are adapted to each country
    files:
      en: ${FNMT_DATA}/survey/by_round/train.en.gz
      de: ${FNMT_DATA}/survey/by_round/train.de.gz
  - name: survey.fr
    domain: survey
    filter: *survey
    files:
      en: ${FNMT_DATA}/survey/by_code/en-fr.en.gz
      fr: ${FNMT_DATA}/survey/by_code/en-fr.fr.gz
  - name: survey.cs
    domain: survey
    filter: *survey
    files:
      en: ${FNMT_DATA}/survey/by_code/en-cs.en.gz
      cs: ${FNMT_DATA}/survey/by_code/en-cs.cs.gz
  - name: survey.ru
    domain: survey
    filter: *survey
    files:
      en: ${FNMT_DATA}/survey/by_code/en-ru.en.gz
      ru: ${FNMT_DATA}/survey/by_code/en-ru.ru.gz
  - name: crawl.de
    domain: crawl
    filter: {numbers: strict}
    file: ${FNMT_DATA}/crawl/en-de.tsv.gz
    columns: {en: src, de: tgt}
  - name: crawl.fr
    domain: crawl
    filter: {numbers: strict}
    file: ${FNMT_DATA}/crawl/en-fr.tsv.gz
    columns: {en: src, fr: tgt}
  - name: crawl.cs
    domain: crawl
    filter: {numbers: strict}
    file: ${FNMT_DATA}/crawl/en-cs.tsv.gz
    columns: {en: src, cs: tgt}
  - name: crawl.fi
    domain: crawl
    filter: {numbers: strict}
    file: ${FNMT_DATA}/crawl/en-fi.tsv.gz
    columns: {en: src, fi: tgt}
  - name: crawl.lt
    domain: crawl
    filter: {numbers: strict}
    file: ${FNMT_DATA}/crawl/en-lt.tsv.gz
    columns: {en: src, lt: tgt}

valid:
  - domain: news
    files:
      en: ${FNMT_DATA}/news/valid.en.gz
      de: ${FNMT_DATA}/news/valid.de.gz
      fr: ${FNMT_DATA}/news/valid.fr.gz
      cs: ${FNMT_DATA}/news/valid.cs.gz
  - domain: captions
    files:
      en: ${FNMT_DATA}/captions/valid.en.gz
      de: ${FNMT_DATA}/captions/valid.de.gz
      fr: ${FNMT_DATA}/captions/valid.fr.gz
      cs: ${FNMT_DATA}/captions/valid.cs.gz
  - domain: chat
    files:
      en: ${FNMT_DATA}/chat/valid.en.gz
      de: ${FNMT_DATA}/chat/valid.de.gz
  - domain: survey
    files:
      en: ${FNMT_DATA}/survey/by_round/valid.en.gz
      de: ${FNMT_DATA}/survey/by_round/valid.de.gz

test:
  - domain: news
    files:
      en: ${FNMT_DATA}/news/test.en.gz
      de: ${FNMT_DATA}/news/test.de.gz
      fr: ${FNMT_DATA}/news/test.fr.gz
      cs: ${FNMT_DATA}/news/test.cs.gz
  - domain: captions
    files:
      en: ${FNMT_DATA}/captions/test.en.gz
      de: ${FNMT_DATA}/captions/test.de.gz
      fr: ${FNMT_DATA}/captions/test.fr.gz
      cs: ${FNMT_DATA}/captions/test.cs.gz
  - domain: chat
    files:
      en: ${FNMT_DATA}/chat/test.en.gz
      de: ${FNMT_DATA}/chat/test.de.gz
  - domain: survey
    files:
      en: ${FNMT_DATA}/survey/by_round/test.en.gz
      de: ${FNMT_DATA}/survey/by_round/test.de.gz
