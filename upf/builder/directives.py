"""The book's own directives: ``page-figure``, ``page-table`` and ``algorithm``."""

import base64
import json
from pathlib import Path

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.statemachine import StringList
from sphinx.util.docutils import SphinxDirective

from upf.builder import pictures


class Result(SphinxDirective):
    """Places something that the page's code made. Its name is also its label."""

    required_arguments = 1
    has_content = True

    def result(self, kind: str, suffix: str) -> Path:
        return Path(self.env.srcdir, "_results", self.env.docname, kind, self.arguments[0] + suffix)

    def required(self, kind: str, suffix: str) -> Path:
        if not (path := self.result(kind, suffix)).is_file():
            raise self.error(f"no cell of this page makes {self.arguments[0]!r} for {self.name}")
        return path

    def parse(self, lines: StringList) -> list[nodes.Node]:
        holder = nodes.Element()
        self.state.nested_parse(lines, self.content_offset, holder)
        return holder.children

    def caption(self) -> list[nodes.Node]:
        parsed = self.parse(self.content)
        if len(parsed) != 1 or not isinstance(parsed[0], nodes.paragraph):
            raise self.error(f"{self.arguments[0]} needs a caption of one paragraph")
        return parsed[0].children

    def labelled(self, node: nodes.Element) -> list[nodes.Node]:
        self.options["name"] = self.arguments[0]
        self.add_name(node)
        self.set_source_info(node)
        return [node]


class PageFigure(Result):
    """A figure or an animation, with its alt text and caption."""

    option_spec = {"alt": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        png = self.required("figures", ".png")
        if "alt" not in self.options:
            raise self.error(f"{self.arguments[0]} needs :alt: text")
        alt, width = " ".join(self.options["alt"].split()), pictures.screen_width(png.read_bytes())
        uri = "/" + png.relative_to(self.env.srcdir).as_posix()
        body: list[nodes.Node] = [nodes.image(uri=uri, alt=alt, width=f"{width}px")]
        if (film := self.result("films", ".json")).is_file():
            body = [raw_html(self.player_tag(film, alt, width)), *body, raw_html("</upf-player>")]
        return self.labelled(nodes.figure("", *body, nodes.caption("", "", *self.caption())))

    def player_tag(self, path: Path, alt: str, width: int) -> str:
        """Unpack the frames into files, which a reader fetches only on using the player."""
        film, folder = json.loads(path.read_text("utf-8")), f"_films/{path.stem}"
        (target := Path(self.env.app.outdir, folder)).mkdir(parents=True, exist_ok=True)
        for index, frame in enumerate(film.pop("frames")):
            (target / f"{index}.webp").write_bytes(base64.b64decode(frame))
        return pictures.player_tag(json.dumps(film), alt, width, folder)


class PageTable(Result):
    """A table with its caption."""

    def run(self) -> list[nodes.Node]:
        markdown = self.required("markdown", ".md").read_text("utf-8")
        (table,) = self.parse(StringList(markdown.splitlines()))
        assert isinstance(table, nodes.table)
        table["classes"].append("computed")
        table.insert(0, nodes.title("", "", *self.caption()))
        return self.labelled(table)


class algorithm(nodes.General, nodes.Element):
    """A numbered box. Docutils names node classes in lower case."""


class Algorithm(SphinxDirective):
    """A numbered algorithm, whose argument is its title."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = {"label": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        if "label" not in self.options:
            raise self.error("an algorithm needs a :label:")
        title, messages = self.state.inline_text(self.arguments[0], self.lineno)
        box = algorithm("", nodes.caption("", "", *title), *messages)
        self.state.nested_parse(self.content, self.content_offset, box)
        self.options["name"] = self.options["label"]
        self.add_name(box)
        self.set_source_info(box)
        return [box]


def raw_html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")
