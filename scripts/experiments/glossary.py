#!/usr/bin/env python3
"""How often a glossary's terms reach the output, on the distinct English test lines of survey/by_round.

Usage: glossary.py MODEL. The terms are model-written, and many are not the model's own choice. Needs FNMT_DATA.
"""

import re
import sys
import tempfile
from pathlib import Path

import lab

from factored_nmt import Translator
from factored_nmt.corpus.lines import write_line_groups
from factored_nmt.evaluation.metrics import Scorer

TERMS = {
    **{"card": "Liste", "government": "Regierung", "household": "Haushalt", "climate change": "Klimawandel"},
    **{"electricity": "Strom", "energy": "Energie", "unemployed": "arbeitslos", "income": "Einkommen"},
    **{"social benefits": "Sozialleistungen", "respondent": "Zielperson", "job": "Erwerbstätigkeit"},
    **{"refugees": "Geflüchtete", "politics": "Politik", "party": "Partei", "internet": "Internet"},
}


def main() -> None:
    pairs = dict(zip(lab.lines("survey/by_round/test.en"), lab.lines("survey/by_round/test.de"), strict=True))
    wanted = {line: [term for word, term in TERMS.items() if re.search(rf"(?i)\b{word}\b", line)] for line in pairs}
    sources, rows = [line for line, terms in wanted.items() if terms], []
    with tempfile.TemporaryDirectory() as folder:
        write_line_groups(path := Path(folder, "terms.tsv"), [["en\tde", *map("\t".join, TERMS.items())]])
        for name, glossary in (("Without", None), ("With", path)):
            outputs = Translator(sys.argv[1], glossary=glossary).translate(sources, "de", "en", "survey")
            whole = [
                all(t.casefold() in out.casefold() for t in wanted[line])
                for line, out in zip(sources, outputs, strict=True)
            ]
            bleu = Scorer([[pairs[line] for line in sources]]).score(outputs).bleu
            rows.append([name, len(sources), 100 * sum(whole) / len(whole), bleu])
    lab.print_table(["Glossary", "Lines", "With all their terms, %", "BLEU"], rows)


if __name__ == "__main__":
    main()
