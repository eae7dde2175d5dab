"""Put computed values into the prose, once for the site, the notebooks and the slides alike."""

import re
from collections.abc import Mapping

from upf.builder.runs import Run

ROLE = re.compile(r"\{glue(?::text)?\}`(?:(?P<page>[^`:]+?)(?:\.md|\.ipynb)?::)?(?P<key>[^`]+)`")
UNKNOWN = "??"


def escape(text: str) -> str:
    """Markdown that shows `text` as it is, on one line."""
    return re.sub(r"([\\`*_\[\]<>${}&|#%])", r"\\\1", re.sub(r"(?a)\s+", " ", text).strip())


def fill(text: str, name: str, runs: Mapping[str, Run]) -> str:
    """Replace the glue roles in text from page `name`. Values stay text, never markup."""

    def value(role: re.Match[str]) -> str:
        run = runs.get(role["page"] or name)
        return escape(run.values.get(role["key"], UNKNOWN) if run else UNKNOWN)

    return ROLE.sub(value, text)


def missing(run: Run, runs: Mapping[str, Run], excused: set[str]) -> list[str]:
    """A fault for each role with no value, unless that should come from an `excused` page."""
    faults = []
    for number, line in enumerate(run.page.text.splitlines(), 1):
        for role in ROLE.finditer(line):
            owner = role["page"] or run.name
            if owner not in excused and not (owner in runs and role["key"] in runs[owner].values):
                faults.append(f"book/{run.name}.md:{number}: {owner} glues no {role['key']!r}")
    return faults
