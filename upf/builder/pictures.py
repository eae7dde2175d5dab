"""Turn matplotlib figures into stills, and into films for the ``<upf-player>`` element."""

import base64
import html
import io
from collections.abc import Callable, Iterable
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

STILL_DPI = 190
FRAME_DPI = 140
SCREEN_DPI = 105


def still(figure: Figure) -> bytes:
    """The figure as a PNG that is sharp on a dense screen and in print."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=STILL_DPI)
    return png.getvalue()


def screen_width(png: bytes) -> int:
    """The width in CSS pixels at which a still's text matches the page's."""
    return round(Image.open(io.BytesIO(png)).width * SCREEN_DPI / STILL_DPI)


def frames(figure: Figure, draw: Callable[[Any], object], values: Iterable[Any]) -> list[str]:
    """One base64 WebP image for each value."""
    # A frozen layout keeps the axes from jumping, and halves the time a frame takes.
    figure.set_layout_engine("none")
    figure.set_dpi(FRAME_DPI)
    canvas = FigureCanvasAgg(figure)
    encoded = []
    for value in values:
        draw(value)
        pixels, size = canvas.print_to_buffer()
        webp = io.BytesIO()
        Image.frombytes("RGBA", size, pixels).convert("RGB").save(webp, "webp", method=1)
        encoded.append(base64.b64encode(webp.getvalue()).decode())
    return encoded


def player_tag(film: str, alt: str, width: int, folder: str = "") -> str:
    """The opening tag of a player of `film` (JSON); the still image goes inside it."""
    return (
        f'<upf-player style="width: {width}px" data-alt="{html.escape(alt)}" '
        f'src="{html.escape(folder)}" data-film="{html.escape(film)}">'
    )
