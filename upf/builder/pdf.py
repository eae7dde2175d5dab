"""Print the site's pages as one book."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from bs4 import Tag
from playwright.sync_api import Page
from pypdf import PdfReader

from upf.builder import article
from upf.builder.browser import chromium

FOOTER = '<div style="width: 100%; text-align: center; font-size: 9pt" class="pageNumber"></div>'
TYPESET = """async () => {
  await MathJax.startup.promise;
  await document.fonts.ready;
  // Paper cannot scroll, so an equation or table that is too wide is made smaller.
  const boxes = [...document.querySelectorAll("div.math, .pst-scrollable-table-container")];
  const ratios = boxes.map(box => {
    const needed = [...box.children].reduce((sum, child) => sum + child.scrollWidth, 0);
    return box.clientWidth / needed;
  });
  boxes.forEach((box, i) => { if (ratios[i] < 0.999) box.style.zoom = 0.96 * ratios[i]; });
}"""
NUMBER_CONTENTS = """pages => document.querySelectorAll("nav a").forEach(
  link => { link.querySelector(".page").textContent = pages[link.hash.slice(1)]; })"""


def render(site: Path, names: Sequence[str], title: str, author: str) -> bytes:
    """The pages `names` of the built `site`, with a cover, contents and page numbers."""
    pages = [_for_paper(article.read(site, name), name, names) for name in names]
    headings = [heading for page in pages for heading in page.select("h1, h2")]
    for number, heading in enumerate(headings):
        heading["id"] = f"heading-{number}"
    whole = article.TEMPLATES.get_template("print.html").render(
        title=title, author=author, headings=headings, pages=pages
    )
    joined = site / "print.html"
    joined.write_text(whole, "utf-8")
    try:
        with chromium() as browser:
            tab = browser.new_page()
            tab.goto(joined.as_uri(), timeout=0)
            tab.evaluate(TYPESET)
            # Chromium's CSS cannot look up a link's page, so a first printing finds them out.
            tab.evaluate(NUMBER_CONTENTS, _page_numbers(_print(tab, bookmarks=False)))
            return _print(tab, bookmarks=True)
    finally:
        joined.unlink()


def _for_paper(page: Tag, name: str, names: Sequence[str]) -> Tag:
    article.remove(page, "details.above-input, summary")
    for wrapper in page.select("upf-player, details"):
        wrapper.unwrap()
    # All pages now share one document, so their anchors take the page's name.
    for tag in page.select("[id]"):
        tag["id"] = f"{name}-{tag['id']}"
    page["id"] = name
    for link in page.select("a[href]"):
        if re.match(r"\w+:", address := str(link["href"])):
            continue
        file, _, anchor = address.partition("#")
        target = file.removesuffix(".html") or name
        if target in names:
            link["href"] = f"#{target}-{anchor}" if anchor else f"#{target}"
        else:
            link.unwrap()
    return page


def _print(tab: Page, bookmarks: bool) -> bytes:
    return tab.pdf(
        prefer_css_page_size=True,
        display_header_footer=True,
        header_template="<span></span>",
        footer_template=FOOTER,
        outline=bookmarks,
        tagged=bookmarks,
    )


def _page_numbers(pdf: bytes) -> dict[str, int]:
    reader = PdfReader(io.BytesIO(pdf))
    return {
        name.lstrip("/"): (reader.get_destination_page_number(place) or 0) + 1
        for name, place in reader.named_destinations.items()
    }
