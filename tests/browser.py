"""The page in real Chromium. Set SOLONCODE_SCREENSHOTS to a folder to see each state in both themes."""

import os
import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = "disable-background-networking disable-component-update disable-sync disable-quic no-first-run"
WIDE, PHONE = {"width": 1100, "height": 760}, {"width": 390, "height": 760}


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=[f"--{flag}" for flag in OFFLINE.split()])


@pytest.fixture
def page(browser, web):
    # Animations are off, since drawing them without a GPU would be most of the tests' time.
    with browser.new_context(viewport=WIDE, reduced_motion="reduce") as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.goto(web.url)
        expect(page.locator("#starters button").first).to_be_visible()
        yield page
        assert not problems


def shoot(page, name):
    if folder := os.environ.get("SOLONCODE_SCREENSHOTS"):
        size = page.viewport_size
        for theme, viewport in (("dark", PHONE), ("light", size)):
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size(viewport)
            page.screenshot(path=f"{folder}/{name}-{theme}.png")


def send(page, text):
    page.locator("#input").fill(text)
    expect(page.locator("#send")).to_be_enabled()
    page.keyboard.press("Enter")


def outcome(page):
    return page.get_by_role("status").last


def history(page):
    return page.locator("#sessions a")
