"""The HTML page, in a real browser."""

import hashlib
import shutil
from dataclasses import replace

import pytest
from sample_reports import failing, hostile, not_run, passing, run_of

from arena.report import html

SWEEP = [
    *((failing if w == 3 else passing)(h=h, w=w) for h in (1, 2) for w in (3, 30)),
    passing("tanh", dtype="float16", used=0.62),
    not_run(),
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium to open the page in")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, tmp_path):
    page, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_page(reports):
        html.write(run_of(*reports), path)
        assert path.stat().st_size < 5_000_000
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    page.close()
    assert trouble == []


def listed(page):
    return page.locator("#points .row code").all_inner_texts()


def test_matrix_and_filters(open_page):
    page = open_page(SWEEP)
    assert page.title() == "Arena: 2 failed, 3 passed, 1 skipped"
    assert "numpy 2.1.0" in page.inner_text("#environment")
    assert page.inner_text("#matrix button.failed").split() == ["✗", "2", "of", "4"]
    page.fill("#search", "RELU w=3")
    assert listed(page) == ["Relu(h=1, w=3)", "Relu(h=2, w=3)"]
    page.fill("#search", "([")
    assert listed(page) == []
    page.click("#clear")
    page.wait_for_selector("#points .row")
    for name, value, points in (("dtype", "float16", ["Tanh"]), ("place", "cuda", ["Relu"])):
        page.select_option(f"#{name}", value)
        assert listed(page) == points
        assert page.locator("#matrix td button").count() == 1
        page.select_option(f"#{name}", "")
    page.select_option("#status", "passed")
    assert len(listed(page)) == 3


def test_failure_has_its_pictures(open_page):
    page = open_page(SWEEP)
    assert "all have w = 3" in page.inner_text("#causes")
    assert page.inner_text("#details h3") == "The tail is wrong."
    assert page.locator(".histogram rect.wrong").count() == 1
    assert page.locator(".sizes .pass").count() == page.locator(".sizes .wrong").count() == 1
    assert "-Infinity" in page.inner_text(".worst")
    assert page.locator(".heat rect.wrong").count() == 2
    for number in (0, 1):
        page.fill(".picker input", str(number))
        assert page.inner_text(".picker output") == f"[{number}, :, :]: {2 * number} wrong"
        assert page.locator(".heat rect.wrong").count() == 2 * number


def test_pass_shows_the_budget_used(open_page):
    page = open_page(SWEEP)
    page.click("#matrix button.passed")
    assert listed(page) == ["Tanh"]
    assert "62%" in page.inner_text("#details")


def test_large_integers_keep_their_digits(open_page):
    report = failing()
    report.failure.differences[0].worst[0].actual = 2**63 + 1
    assert str(2**63 + 1) in open_page([report]).inner_text(".worst")


def test_names_stay_text(open_page):
    page = open_page([hostile(), hostile()])
    for part in ("#matrix", "#causes", "#points", "#details", "#filters"):
        assert "</script><img src=x" in page.text_content(part)
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None


def test_run_without_points(open_page):
    assert open_page([]).title() == "Arena: no points"


def test_page_is_the_same_in_any_order(tmp_path):
    html.write(run_of(*SWEEP), tmp_path / "a")
    html.write(run_of(*SWEEP[::-1]), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_100_000_points_half_of_which_fail(open_page):
    kinds = failing(), passing()
    reports = [replace(kinds[n % 2], params={"n": str(n), "w": str(n % 2)}) for n in range(99_999)]
    page = open_page([*reports, failing("rare", "layout")])
    assert page.inner_text("#totals").split() == ["50,001", "failed", "49,999", "passed"]
    assert page.locator("*").count() < 2000
    page.fill("#search", "n=99997")
    assert listed(page) == ["Relu(n=99997, w=1)"]
    page.fill("#search", "rare")
    assert page.locator(".heat").count() == 1


def test_page_says_what_did_not_fit(open_page):
    noise = [hashlib.shake_128(str(n).encode()).hexdigest(200) for n in range(8_000)]
    page = open_page([replace(failing(text, text), case=text) for text in noise])
    assert page.inner_text("#totals") == "8,000 failed"
    for part in ("#matrix", "#causes", "#points"):
        assert "did not fit" in page.text_content(part)
    assert page.locator(".heat").count() == 1
