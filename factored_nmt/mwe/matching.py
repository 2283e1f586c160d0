"""Part-of-speech patterns. A token becomes two characters, its tag and its word, and a pattern a regular expression."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from factored_nmt.corpus.lines import read_lines
from factored_nmt.errors import UserError, suggestion
from factored_nmt.mwe.tagged import TAGS, Sentence

FOLDER = Path(__file__).parent / "patterns"
MOST_TOKENS = 8
_TAG_LETTERS = {tag: chr(ord("A") + number) for number, tag in enumerate(TAGS)}
_OTHER_WORD, _FIRST_WORD = "_", 0x4E00
_ELEMENT = re.compile(r'"([^"\s]+)"|[“„]([^"“”\s]+)[”“]|(\{\d*,?\d*\}|[()|?*+])|(\w+)|(#.*)|(\S)')
_DEFINITION = re.compile(r"\s*(\w+)\s*=(.*)")
_MOST_CHARACTERS, _SECONDS = 10_000, 60


def shipped_patterns(language: str) -> Path:
    if not (path := FOLDER / f"{language}.txt").is_file():
        shipped = ", ".join(sorted(each.stem for each in FOLDER.glob("*.txt")))
        raise UserError(f"there are patterns for {shipped}; for {language}, edit a copy from {FOLDER}, and name it")
    return path


class Patterns:
    def __init__(self, path: Path) -> None:
        self._path, self._words = path, dict[str, str]()
        self._expressions: list[regex.Pattern[str]] = []
        self._exceptions: list[regex.Pattern[str]] = []
        names = {tag: f"(?:{letter}.)" for tag, letter in _TAG_LETTERS.items()}
        for number, line in enumerate(read_lines(path), 1):
            definition, is_exception = _DEFINITION.fullmatch(line), line.lstrip().startswith("!")
            try:
                text = "".join(self._translated(definition[2] if definition else line.lstrip(" !"), names))
                if len(text) > _MOST_CHARACTERS:
                    raise UserError("the pattern is too long")
                compiled = regex.compile(text, regex.POSIX)  # the longest alternative wins
            except (UserError, regex.error) as error:
                raise UserError(f"{path}, line {number}: {getattr(error, 'msg', error)}") from None
            if definition:
                names[definition[1].upper()] = f"(?:{text})"
            elif text:
                (self._exceptions if is_exception else self._expressions).append(compiled)
        if not self._expressions:
            raise UserError(f"{path} holds no pattern")

    def spans(self, sentences: Sequence[Sentence]) -> list[tuple[int, int]]:
        """In the tokens end to end, with one unused place after each sentence. A pattern takes its longest matches."""
        words = self._words
        text = "\n\n".join(
            "".join(
                [
                    _TAG_LETTERS[tag] + (words.get(form.lower()) or words.get(lemma.lower(), _OTHER_WORD))
                    for form, lemma, tag, _ in own
                ]
            )
            for own in sentences
        )
        try:
            found = _matches(self._expressions, text) - _matches(self._exceptions, text)
        except TimeoutError:
            raise UserError(f"a pattern in {self._path} takes too long; avoid a repeat inside a repeat") from None
        return sorted((start // 2, end // 2) for start, end in found if 0 < end - start <= 2 * MOST_TOKENS)

    def _translated(self, line: str, names: dict[str, str]) -> Iterator[str]:
        for word, curly, operator, name, _, other in _ELEMENT.findall(line):
            if word or curly:
                yield f"(?:[A-Z]{self._words.setdefault((word or curly).lower(), chr(_FIRST_WORD + len(self._words)))})"
            elif other or (name and name.upper() not in names):
                hint = suggestion(name.upper(), names) or "; put a word in double quotes"
                raise UserError(f"'{name or other}' is not a tag{hint}")
            else:
                yield names[name.upper()] if name else operator


def _matches(expressions: Sequence[regex.Pattern[str]], text: str) -> set[tuple[int, int]]:
    return {match.span() for each in expressions for match in each.finditer(text, timeout=_SECONDS)}
