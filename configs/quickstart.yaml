# The model of scripts/quickstart.sh, which writes the sample. The sample is model-written: see scripts/sample.
workdir: ../runs/quickstart
directions: [en-de, en-fr, en-cs]
train:
  - domain: everyday
    files:
      en: ../data/sample/everyday/train.en
      de: ../data/sample/everyday/train.de
      fr: ../data/sample/everyday/train.fr
      cs: ../data/sample/everyday/train.cs
  - domain: survey
    files:
      en: ../data/sample/survey/train.en
      de: ../data/sample/survey/train.de
      fr: ../data/sample/survey/train.fr
      cs: ../data/sample/survey/train.cs
valid:
  - domain: everyday
    files:
      en: ../data/sample/everyday/valid.en
      de: ../data/sample/everyday/valid.de
      fr: ../data/sample/everyday/valid.fr
      cs: ../data/sample/everyday/valid.cs
  - domain: survey
    files:
      en: ../data/sample/survey/valid.en
      de: ../data/sample/survey/valid.de
      fr: ../data/sample/survey/valid.fr
      cs: ../data/sample/survey/valid.cs
test:
  - domain: everyday
    files:
      en: ../data/sample/everyday/test.en
      de: ../data/sample/everyday/test.de
      fr: ../data/sample/everyday/test.fr
      cs: ../data/sample/everyday/test.cs
  - domain: survey
    files:
      en: ../data/sample/survey/test.en
      de: ../data/sample/survey/test.de
      fr: ../data/sample/survey/test.fr
      cs: ../data/sample/survey/test.cs
subwords: {vocab_size: 2000}
model: {preset: small}
training: {max_minutes: 1.25, batch_tokens: 1024}
