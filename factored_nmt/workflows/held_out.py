"""A config's valid or test corpora, as one set for each route."""

from collections.abc import Iterator

from factored_nmt.config.schema import Config, Corpus
from factored_nmt.corpus.lines import read_aligned
from factored_nmt.records import HeldOutSet


def held_out_sets(config: Config, corpora: list[Corpus]) -> Iterator[HeldOutSet]:
    for corpus in corpora:
        for route in config.routes(corpus):
            sources, references = read_aligned([corpus.files[language] for language in route.direction])
            yield HeldOutSet(f"{corpus.name}.{route.direction}", route, sources, references)
