"""The page in real Chromium. Set SOLONCODE_SCREENSHOTS to a folder to see each state in both themes."""

import os
import re
import shutil

import pytest
from harness import alive
from scripted import ScriptedServer, bash, call, finish, say, together
from test_web import LINGER, lingering, web  # noqa: F401

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = "disable-background-networking disable-component-update disable-sync disable-quic no-first-run"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=[f"--{flag}" for flag in OFFLINE.split()])


@pytest.fixture
def page(browser, web):  # noqa: F811
    with browser.new_context(viewport={"width": 1100, "height": 720}) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.goto(web.url)
        expect(page.locator("#starters button").first).to_be_visible()
        yield page
        assert not problems


def shoot(page, name):
    if folder := os.environ.get("SOLONCODE_SCREENSHOTS"):
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            page.screenshot(path=f"{folder}/{name}-{theme}.png")


def send(page, text):
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_complete_run_watch_and_stop_by_keyboard(solon, model, page):
    model.script(
        bash("until [ -e go ]; do sleep .1; done; echo '1 failed, 11 passed'; exit 1"),
        finish("**1 of 12** tests fails: `test_accents`.", "failed"),
        bash(LINGER),
    )
    assert "token" not in page.url
    shoot(page, "welcome")
    page.keyboard.type("/ci:t")
    expect(page.get_by_role("option")).to_have_text([re.compile(r"/ci:test.*FILTER.*Run the tests")])
    page.keyboard.press("Tab")
    expect(page.locator("#input")).to_have_value("/ci:test ")
    page.keyboard.press("Enter")

    step = page.locator(".step", has_text="until [ -e go ]")
    expect(step).to_contain_class("running")
    expect(page.get_by_role("status")).to_have_text("Running")
    shoot(page, "running")
    solon.write("go", "")
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"Failed.*exit 1 · [\d.]+ s.*\$0\.00"))
    expect(page.locator(".markdown strong")).to_have_text("1 of 12")
    expect(step.locator("pre").last).to_be_hidden()
    step.locator("summary").press("Enter")
    expect(step.locator("pre").last).to_be_visible()
    expect(step.locator("pre").last).to_contain_text("1 failed, 11 passed")
    shoot(page, "failed")

    page.locator("#input").focus()
    send(page, "now wait")
    pids = lingering(solon)
    assert "test_accents" in str(model.requests[-1])
    page.keyboard.press("Escape")
    expect(page.get_by_role("status").last).to_contain_text("Stopped")
    assert not any(map(alive, pids))
    shoot(page, "stopped")


def test_the_command_list(solon, page):
    solon.command("ci:lint", "Lint the code")  # after the page has loaded
    chosen = page.get_by_role("option", selected=True)
    page.keyboard.type("/")
    expect(page.get_by_role("option", name="/ci:lint")).to_be_attached()
    shoot(page, "list")
    page.keyboard.type("ci:")
    expect(page.locator("#choices code")).to_have_text(["/ci:build", "/ci:lint", "/ci:test"])
    for key, name in (("ArrowUp", "/ci:test"), ("ArrowDown", "/ci:build"), ("ArrowDown", "/ci:lint")):
        page.keyboard.press(key)
        expect(chosen).to_contain_text(name)
    page.keyboard.press("Enter")
    expect(page.locator("#input")).to_have_value("/ci:lint ")
    expect(page.locator(".run")).to_have_count(0)

    page.locator("#input").fill("/lo")
    page.keyboard.press("Escape")
    expect(chosen).to_have_count(0)
    page.keyboard.type("op")
    chosen.click()
    send(page, "ls")
    expect(page.locator(".outcome pre")).to_contain_text("no loops")


def test_reloading_loses_nothing_and_history_opens(solon, model, page):
    solon.write("slug.py", "def slug(title):\n    return title.replace(' ', '-')\n")
    edit = call("edit", path="slug.py", old="title.replace", new="title.lower().replace")
    table = "| Test | Before | After |\n|---|--:|--:|\n| `test_case` | failed | passed |"
    model.script(together(say("The title keeps its capitals."), edit), finish(f"Fixed `slug`.\n\n{table}"))
    assert solon("run", "lower-case the slugs").returncode == 0
    model.script(bash(LINGER))
    send(page, "wait a while")
    pids = lingering(solon)
    page.keyboard.insert_text("half a thought")

    page.reload()
    expect(page.locator(".step.running")).to_have_count(1)
    expect(page.locator("#input")).to_have_value("half a thought")
    page.get_by_role("link", name="lower-case the slugs").click()
    expect(page.get_by_role("status")).to_contain_text("Passed")
    expect(page.locator(".diff .added")).to_have_text("+    return title.lower().replace(' ', '-')")
    expect(page.locator(".files code")).to_have_text("slug.py")
    shoot(page, "passed")

    page.set_viewport_size({"width": 360, "height": 700})
    shoot(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#scroll").evaluate("pane => pane.scrollWidth - pane.clientWidth") == 0
    page.get_by_role("button", name="History").click()
    shoot(page, "phone-history")
    page.get_by_role("link", name="wait a while").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_contain_text("Stopped")
    assert not any(map(alive, pids))


def test_markup_from_models_tools_and_files_does_nothing(solon, model, page):
    with ScriptedServer() as elsewhere:
        markup = (
            f"<script>window.hit = 1</script> <img src={elsewhere.root}/a onerror=window.hit=1> "
            f"[click](javascript:window.hit=1) ![picture]({elsewhere.root}/b)"
        )
        solon.command("shady", f"---\ndescription: {markup}\nargument-hint: {markup}\n---\nGo")
        model.script(
            together(say(markup), call("write", path="<img src=x>", content=markup)),
            bash(f"echo '{markup}'"),
            finish(markup),
        )

        def check():
            assert page.evaluate("window.hit") is None and not elsewhere.connections
            assert page.locator("main, nav").locator("script, img, a[href^=javascript]").count() == 0

        page.keyboard.type("/shad")
        expect(page.get_by_role("option")).to_contain_text("<script>")
        check()
        send(page, f"y {markup}")
        for _ in ("live", "reloaded"):
            expect(page.get_by_role("status")).to_contain_text("<script>window.hit = 1</script>")
            expect(page.locator(".step pre").last).to_contain_text(markup)
            check()
            page.reload()


def test_trouble_is_shown_and_the_input_is_kept(web, page):  # noqa: F811
    send(page, "/reveiw")
    expect(page.get_by_role("status")).to_contain_text("did you mean /review?")
    send(page, "x " * 60_000)
    expect(page.get_by_role("alert")).to_contain_text("100 KiB")
    web.process.terminate()
    web.process.wait(30)
    page.locator("#input").fill("still here")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("still running?")
    expect(page.locator("#input")).to_have_value("still here")
    shoot(page, "trouble")
