"""Start the Chromium that prints the PDF and tests the site."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Error, sync_playwright

from upf.builder.errors import BuildError

PROGRAMS = ["chromium", "chromium-browser", "google-chrome"]


@contextmanager
def chromium() -> Iterator[Browser]:
    """The program that ``CHROMIUM`` names, else one on the PATH, else Playwright's own."""
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=program)
        except Error as error:
            raise BuildError(
                f"Chromium did not start ({error.message.splitlines()[0]}). Install it, run "
                "`playwright install chromium`, or set CHROMIUM to the path of Chrome or Edge."
            ) from error
        with browser:
            yield browser
