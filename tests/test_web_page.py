"""Using the page: its input, its keys and its History. What it tells of a run is in test_web_truth.py."""

import re

from browser import PHONE, browser, expect, history, page, send, shoot  # noqa: F401
from harness import alive
from scripted import ScriptedServer, bash, call, finish, say, together
from test_web import LINGER, lingering, web  # noqa: F401
from test_web_journal import write_sessions

# ruff: noqa: F811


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
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"Running.*Waiting for bash for \d+ s"))
    shoot(page, "running")
    solon.write("go", "")
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"Failed.*exit 1 · [\d.]+ s.*\$0\.00"))
    expect(page.locator(".markdown strong")).to_have_text("1 of 12")
    expect(step.locator("pre").last).to_be_hidden()
    step.locator("summary").press("Enter")
    expect(step.locator("pre").last).to_be_visible()
    expect(step.locator("pre").last).to_contain_text("1 failed, 11 passed")
    shoot(page, "failed")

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
    page.keyboard.insert_text("ls")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome pre")).to_contain_text("no loops")


def test_reloading_loses_nothing_and_history_opens(solon, model, page):
    solon.write("slug.py", "def slug(title):\n    return title.replace(' ', '-')\n")
    edit = call("edit", path="slug.py", old="title.replace", new="title.lower().replace")
    table = "| Test | Before | After |\n|---|--:|--:|\n| `test_case` | failed | passed |"
    table += (
        "\n\n| File | Problem | Remedy |\n|-|-|-|\n| src/slug.py | It keeps capitals | Call lower() first |"
    )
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
    expect(page.locator(".steps .added")).to_have_text("+    return title.lower().replace(' ', '-')")
    expect(page.locator(".changes .file code")).to_have_text("slug.py")
    shoot(page, "passed")

    page.set_viewport_size(PHONE)
    shoot(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#scroll").evaluate("pane => pane.scrollWidth - pane.clientWidth") == 0
    heights = page.locator("td").evaluate_all("cells => cells.map((cell) => cell.offsetHeight)")
    assert max(heights) < 40  # no cell is squeezed
    assert not page.locator("table").evaluate_all("all => all.some((t) => t.scrollWidth > t.clientWidth)")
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
        send(page, f"/shady {markup}")
        for _ in ("live", "reloaded"):
            expect(page.get_by_role("status")).to_contain_text("<script>window.hit = 1</script>")
            expect(page.locator(".steps .step pre").last).to_contain_text(markup)
            check()
            page.reload()


def test_trouble_is_shown_and_the_input_is_kept(web, page):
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


def test_history_is_searched_and_the_input_is_one_tab_away(solon, model, page):
    write_sessions(solon, model, ["find the needle", *(f"job {n}" for n in range(59))])
    expect(history(page)).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(history(page)).to_have_count(60)
    page.get_by_role("searchbox").fill("needle")
    expect(history(page)).to_have_text([re.compile("find the needle")])
    page.keyboard.press("ArrowDown")
    expect(history(page)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#input")).to_be_focused()
    assert page.locator("a, button, input, textarea, summary").first.get_attribute("id") == "input"


def test_a_double_click_on_run_starts_one_run_and_stops_none(solon, model, page):
    model.script(bash("until [ -e go ]; do sleep .1; done"), finish())
    page.locator("#input").fill("work")
    box = page.locator("#send").bounding_box()
    middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.dblclick(*middle)
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.mouse.click(*middle)  # the second click of a slower hand
    solon.write("go", "")
    expect(page.get_by_role("status")).to_contain_text("Passed")
    assert len(model.requests) == 2
