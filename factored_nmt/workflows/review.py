"""From a questionnaire to the rows of its review workbook."""

from collections.abc import Sequence

from factored_nmt.documents.questionnaire import Line, ReviewRow
from factored_nmt.memory.flags import alike_on_a_scale, line_flags
from factored_nmt.records import Route
from factored_nmt.translator import Translator


def review_rows(lines: Sequence[Line], translator: Translator, route: Route) -> list[ReviewRow]:
    items, sources, wording = [line.item for line in lines], [line.text for line in lines], translator.wording
    found = translator.results(sources, route.target, route.source, route.domain, items)
    texts = [each.text for each in found]
    wrong, alike = translator.identifier.judge(texts, route.target).wrong, alike_on_a_scale(sources, texts, items)
    filled = [row for row, source in enumerate(sources) if source.strip()]
    sheet_rows, rows = {row: place for place, row in enumerate(filled, 2)}, []
    for row in filled:
        flags = list(line_flags(sources[row], texts[row], route.direction, wording))
        flags += ["wrong language"] if wrong[row] or found[row].wrong_language else []
        flags += [] if found[row].complete else ["cut off at the length limit"]
        flags += [f"same as row {sheet_rows[alike[row]]}, another point of the scale"] if row in alike else []
        near = wording.nearest(sources[row], route.direction, items[row])
        offer = (near.similarity, near.differences, near.target * (near.similarity < 100)) if near else (None, "", "")
        draft = items[row], wording.country, sources[row], texts[row], found[row].origin
        rows.append(ReviewRow._make((*draft, *offer, "\n".join(flags), found[row].quality)))
    return rows
