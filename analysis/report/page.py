"""An HTML page with embedded figures, tables and downloads, which therefore opens offline."""

import base64
import io
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure
from PIL import Image

import showerproof
from showerproof.analysis.report.figures.style import save_figure

__all__ = ["EmbeddedFigure", "Page", "encode_download"]


class EmbeddedFigure(NamedTuple):
    """A figure that is encoded for embedding in a page."""

    name: str
    image_url: str
    pdf_url: str
    width: int
    caption: str


class Page:
    """The builder of a page. Its figures are also saved in `directory`/figures, as PNG and PDF."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory / "figures"
        self._directory.mkdir(exist_ok=True)

    def add_figure(self, name: str, figure: Figure, caption: str) -> EmbeddedFigure:
        """Save `figure` under `name`, and return it encoded for a template."""
        png_path, pdf_path = save_figure(figure, self._directory, name)
        webp = io.BytesIO()  # lossless WebP is about a third of the size of the PNG
        with Image.open(png_path) as image:
            image.convert("RGB").save(webp, "WEBP", lossless=True, quality=25, method=2)
        image_url = encode_download(webp.getvalue(), "image/webp")
        pdf_url = encode_download(pdf_path.read_bytes(), "application/pdf")
        return EmbeddedFigure(name, image_url, pdf_url, image.width, caption)

    def write(self, path: Path, template_name: str, **context: object) -> None:
        """Render a template with `context` and write it to `path`. Every value is HTML-escaped."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        counts: Counter[str] = Counter()

        def create_label(kind: str) -> str:
            counts[kind] += 1
            return f"{kind} {counts[kind]}"

        environment.globals["create_label"] = create_label
        template = environment.get_template(template_name)
        html = template.render(version=showerproof.__version__, **context)
        path.write_text(html, encoding="utf-8")


def encode_download(content: bytes, media_type: str = "text/plain") -> str:
    """Return a data URL."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
