"""Text to the model's pieces and back, for use around other decoders."""

from typing import Annotated

from typer import Option

from factored_nmt.cli import options


def encode(
    model: options.ModelFolder,
    source: Annotated[str, Option("--from", description="The text's language.")],
    to: options.To = None,
    domain: options.Domain = None,
    input_path: options.Input = None,
    output: options.Output = None,
) -> None:
    """Turn text into piece|language|domain tokens; without --to, into bare pieces."""
    from factored_nmt.corpus.lines import parse_each, write_line_groups
    from factored_nmt.text.codec import TextCodec

    options.protect_files([output], [input_path])
    codec = TextCodec.load(model)
    language, factors = codec.factors.language(source), []
    if to or domain:
        target = codec.factors.target(to)
        factors = codec.factors.values(target, codec.factors.domain(domain, target))
    as_target = language not in codec.factors.sources
    pieces = codec.subwords.target if as_target else codec.subwords.source
    write_line_groups(
        output, parse_each([input_path], lambda line: pieces.format(codec.encode(line, language, as_target), factors))
    )


def decode(
    model: options.ModelFolder,
    lang: Annotated[str, Option(description="The text's language.")],
    input_path: options.Input = None,
    output: options.Output = None,
) -> None:
    """Turn pieces, with or without factors, back into text."""
    from factored_nmt.corpus.lines import parse_each, write_line_groups
    from factored_nmt.text.codec import TextCodec

    options.protect_files([output], [input_path])
    codec = TextCodec.load(model)
    language = codec.factors.language(lang)
    write_line_groups(
        output, parse_each([input_path], lambda line: codec.decode(codec.subwords.target.parse(line), language))
    )
