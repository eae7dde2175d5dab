import pytest
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}
BAD_MATHS = """() => [...(window.MathJax?.startup.document.math ?? [])]
  .filter(item => item.typesetRoot.querySelector("mjx-merror, mjx-mtext[style*=red]"))
  .map(item => item.math)
  .concat([...document.querySelectorAll(".math:not(:has(mjx-container))")].map(e => e.innerText))"""
BAD_IMAGES = """() => [...document.querySelectorAll("article img, .slide img")]
  .filter(image => !image.naturalWidth || !image.alt).map(image => image.src)"""
BAD_SLIDES = """() => [...document.querySelectorAll(".slide:not(.cover)")].filter(slide => {
  const body = slide.querySelector(".body");
  return body.scrollHeight > body.clientHeight + 2 || body.scrollWidth > body.clientWidth + 2
    || parseFloat(getComputedStyle(body).fontSize) < 17;
}).map(slide => slide.querySelector("h2").textContent)"""

expect.set_options(timeout=30_000)


def test_a_page_is_whole_and_fits_a_phone(visit, page):
    tab = visit(f"{page.name}.html", **PHONE)
    tab.evaluate("""() => {
      document.querySelectorAll("article details").forEach(fold => { fold.open = true });
      document.querySelectorAll(".toggle-hidden").forEach(e => e.classList.remove("toggle-hidden"));
    }""")
    assert tab.evaluate(BAD_MATHS) == []
    assert tab.evaluate(BAD_IMAGES) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for player in tab.locator("upf-player").all():
        first = player.locator("[part=frame]").get_attribute("src")
        player.get_by_role("button", name="Play").click()
        expect(player.locator("[part=frame]")).not_to_have_attribute("src", first)
        expect(player.locator("[part=frame]")).not_to_have_js_property("naturalWidth", 0)
        player.get_by_role("button", name="Pause").click()


def test_a_deck_works_from_disk_and_its_slides_fit_legibly(visit, site, chapter):
    tab = visit(f"slides/{chapter.name}.html", 1024, 768, root=f"{site.as_uri()}/")
    tab.wait_for_selector("body[data-ready]", state="attached")
    assert tab.evaluate(BAD_MATHS) == []
    assert tab.evaluate(BAD_IMAGES) == []
    assert tab.evaluate(BAD_SLIDES) == []
    tab.keyboard.press("ArrowRight")
    expect(tab.locator(".slide").nth(1)).to_be_in_viewport(ratio=0.99)
    expect(tab.locator(".slide").nth(1)).to_be_visible()
    expect(tab.locator(".cover")).to_be_hidden()


def test_search_finds_sigma_points(visit):
    tab = visit("search.html?q=sigma+points")
    expect(tab.locator("#search-results")).to_contain_text("sigma points", ignore_case=True)


def test_the_phone_menu_opens_and_leads_to_a_chapter(visit, chapters):
    tab = visit("index.html", **PHONE)
    link = tab.locator(f".bd-links a[href='{chapters[0].name}.html']")
    expect(link).not_to_be_in_viewport()
    tab.locator(".primary-toggle:visible").click()
    link.click()
    expect(tab.locator("article h1")).to_contain_text("1. ")


@pytest.fixture
def first_chapter(visit, chapters):
    return visit(f"{chapters[0].name}.html")


def test_a_solution_unfolds(first_chapter):
    solution = first_chapter.locator("div.solution").first
    assert solution.locator("section").bounding_box()["height"] == 0
    solution.locator("button.toggle-button").click()
    expect(solution.locator("section")).to_be_visible()


def test_the_slider_chooses_a_frame(first_chapter):
    player = first_chapter.locator("upf-player").first
    player.get_by_role("slider").fill("0")
    label = player.locator("output").inner_text()
    player.get_by_role("slider").press("End")
    expect(player.locator("output")).not_to_have_text(label)


def test_the_download_button_gives_the_students_notebook(first_chapter, site, chapters):
    with first_chapter.expect_download() as download:
        first_chapter.locator(".btn-download-notebook-button").click()
    clean = site / "notebooks" / f"{chapters[0].name}.ipynb"
    assert download.value.path().read_bytes() == clean.read_bytes()
