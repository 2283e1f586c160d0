"""Tagging plain text with a UDPipe model, and training such a model from a treebank."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from factored_nmt.errors import UserError, missing_extra
from factored_nmt.mwe.tagged import TAGS, Sentence, Token, as_conllu
from factored_nmt.text.normalize import normalize
from factored_nmt.text.tokenizer import GLUE, Tokenizer

# Treebanks write `don't` as one token, and Moses as two.
_AT_AN_APOSTROPHE = re.compile(rf"(?<=\w){GLUE}?(['’]){GLUE}?(?=\w)")
_ELIDING = frozenset({"fr", "it", "ca"})
_UPOS_AND_LEMMAS = "use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0;guesser_suffix_rules=6"


def _library() -> Any:
    try:
        from ufal import udpipe
    except ImportError:
        raise missing_extra("udpipe") from None
    return udpipe


def train_tagger(sentences: Iterable[Sentence], iterations: int) -> bytes:
    udpipe = _library()
    data, error = udpipe.Sentences(), udpipe.ProcessingError()
    for tokens in filter(None, sentences):
        sentence = udpipe.Sentence()
        for token in tokens:
            word = sentence.addWord(token.form)
            word.lemma, word.upostag = token.lemma, token.tag
        data.append(sentence)
    if not len(data):
        raise UserError("the treebank has no sentences")
    options = f"iterations={iterations};{_UPOS_AND_LEMMAS}"
    model = udpipe.Trainer.train("morphodita_parsito", data, udpipe.Sentences(), "none", options, "none", error)
    if error.occurred():
        raise UserError(f"UDPipe cannot learn from this treebank: {error.message}")
    return model


class Tagger:
    def __init__(self, path: Path, language: str) -> None:
        self._udpipe, self._tokenizer = _library(), Tokenizer(language, "reversible")
        self._model = self._udpipe.Model.load(str(path))
        if not self._model:
            raise UserError(f"{path} is not a UDPipe 1 model" if path.is_file() else f"there is no {path}")

    def tag(self, line: str) -> Sentence:
        line, sentence, spaces = (
            self._tokenizer.tokenize(normalize(line.replace("\0", " "))),
            self._udpipe.Sentence(),
            [],
        )
        if self._tokenizer.language not in _ELIDING:
            line = _AT_AN_APOSTROPHE.sub(r"\1", line)
        for word in line.split(" "):
            forms = [form for form in word.split(GLUE) if form.strip()]
            spaces += [place == len(forms) for place in range(1, len(forms) + 1)]
            for form in forms:
                sentence.addWord(form)
        if spaces and not self._model.tag(sentence, ""):
            raise UserError("the UDPipe model has no tagger")
        words = sentence.words
        return [
            Token(word.form, word.lemma or word.form, tag if (tag := word.upostag) in TAGS else "X", space)
            for word, space in zip(map(words.__getitem__, range(1, len(spaces) + 1)), spaces, strict=True)
        ]


@cache
def load_tagger(path: Path, language: str) -> Tagger:
    return Tagger(path, language)


def tag_as_conllu(lines: list[str], path: Path, language: str) -> list[str]:
    return [as_conllu(load_tagger(path, language).tag(line)) for line in lines]
