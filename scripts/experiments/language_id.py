#!/usr/bin/env python3
"""False alarms and catches of the language audit on human text. Needs FNMT_DATA.

`calibration` holds the lines that the thresholds were set on, and `report` holds others. The survey lines are split
between the two by a hash.
"""

import sys
from statistics import fmean

import lab
import xxhash

from factored_nmt.text.language_id import CALIBRATED, LanguageIdentifier

Texts = dict[str, list[str]]


def texts(part: str) -> dict[str, Texts]:
    read = lab.lines
    whole = {language: read(f"survey/mono.{language}") for language in ("cs", "de", "en", "fr", "ru")}
    half = {
        language: [line for line in lines if xxhash.xxh3_64_intdigest(line.encode()) % 2 == (part == "report")]
        for language, lines in whole.items()
    }
    if part == "report":
        news = {language: read(f"news/test.{language}") for language in sorted(CALIBRATED)}
        return {"News": news, "Survey, other half": half, "Survey, all": whole}
    general = {each: read(f"news/valid.{each}") + read(f"news/train.{each}")[::4] for each in ("cs", "de", "en", "fr")}
    general |= {each: [row.split("\t")[0] for row in read(f"qe/train.{each}-en.tsv")[1:4001]] for each in ("et", "ru")}
    general |= {"fi": read("everyday/en-fi.fi")[::7], "lt": read("everyday/en-lt.lt")}
    general["lv"] = [line[9:] for line in read("treebanks/lvtb_dev.lv.conllu") if line.startswith("# text = ")]
    return {"General": general, "Survey": half}


def rates(by_language: Texts) -> dict[str, tuple[float, float]]:
    """For each expected language, in percent: its own lines called wrong, and the other languages' lines caught."""
    identifier, found = LanguageIdentifier(), {}
    for expected in by_language:
        wrong = {each: 100 * identifier.judge(lines, expected).wrong.mean() for each, lines in by_language.items()}
        found[expected] = wrong.pop(expected), fmean(wrong.values())
    return found


def main() -> None:
    languages, rows = sorted(CALIBRATED), []
    for name, by_language in texts((sys.argv[1:] or ["report"])[0]).items():
        found = rates(by_language)
        for place, (measure, digits) in enumerate((("false alarms", 2), ("caught", 1))):
            cells = (f"{found[each][place]:.{digits}f}" if each in found else "" for each in languages)
            rows.append([name, measure, *cells])
    lab.print_table(["Text", "%", *languages], rows)


if __name__ == "__main__":
    main()
