#!/usr/bin/env python3
"""Two models for English captions into German, scored as published Multi30k results are: in lower case, after Moses.

Usage: captions_recipe.py [FOLDER]. Each model takes 26 minutes on one core. Needs FNMT_DATA.
"""

from pathlib import Path

import lab
import sacrebleu
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from factored_nmt import Translator

FOLDER = lab.folder("captions_recipe")
MEMBERS = {
    "narrow": [],
    "wide": ["seed=1", "model={preset: small}", "training.dropout=0.3", "training.max_updates=4500"],
}


def scores(models: list[Path]) -> list[str]:
    normalizer, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    outputs = Translator(models).translate(lab.lines("captions/test.en"), "de", "en")
    cased = outputs, lab.lines("captions/test.de")
    plain = [
        [tokenizer.tokenize(normalizer.normalize(line).lower(), return_str=True) for line in side] for side in cased
    ]
    found = (
        sacrebleu.corpus_bleu(plain[0], plain[1:], tokenize="none", force=True),
        sacrebleu.corpus_bleu(cased[0], cased[1:]),
    )
    return [f"{each.score:.2f}" for each in found]


def main() -> None:
    for name, overrides in MEMBERS.items():
        if not (FOLDER / name / "reports" / "curves.png").exists():
            lab.fnmt("run", lab.ROOT / "configs" / "captions_de.yaml", f"workdir={FOLDER / name}", *overrides)
    systems = {f"The {name} model": [FOLDER / name / "model"] for name in MEMBERS}
    systems["Both"] = [FOLDER / name / "model" for name in MEMBERS]
    snapshots = [path for name in MEMBERS for path in sorted((FOLDER / name / "snapshots").iterdir())[-2:]]
    systems |= {f"Snapshot {path.parts[-3]}/{int(path.name)}": [path] for path in snapshots} | {"Those four": snapshots}
    header = ["System", "BLEU, lower case and tokenized", "sacreBLEU"]
    lab.print_table(header, ([name, *scores(models)] for name, models in systems.items()))


if __name__ == "__main__":
    main()
