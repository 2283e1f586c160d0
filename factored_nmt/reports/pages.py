"""Self-contained HTML pages. Everything from outside is escaped, and a page may load nothing."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from factored_nmt.corpus.lines import open_output

_ENVIRONMENT = Environment(
    loader=PackageLoader("factored_nmt.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["thousands"] = "{:,}".format


def picture_address(figure: Any) -> str:
    """A matplotlib figure as the `src` of an image."""
    figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def write_page(path: Path | None, template: str, **content: Any) -> None:
    page = _ENVIRONMENT.get_template(f"{template}.html").render(content)
    with open_output(path) as file:
        file.write(page.encode(errors="replace"))
