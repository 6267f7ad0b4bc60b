"""The page tells what the journal tells, whoever wrote it and whatever went wrong on the way."""

import json
import re
from contextlib import closing

import pytest
from browser import browser, expect, history, outcome, page, send, shoot  # noqa: F401
from scripted import bash, call, error, finish, say, stall
from test_web import Served, web  # noqa: F401

# ruff: noqa: F811

MODELS = {
    "chat": "openai/gpt-4o",
    "messages": "anthropic/claude-sonnet-4-5",
    "responses": "openai/responses/gpt-4o",
}


@pytest.fixture(autouse=True)
def keys(solon, model):
    solon.env |= {"ANTHROPIC_BASE_URL": model.root, "ANTHROPIC_API_KEY": "sk-ant-0123456789abcdef"}


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_a_built_in_is_no_task_and_an_undo_outlives_the_server(solon, model, web, page):
    model.script(bash("echo shell > README.md"), finish("It broke.", "failed"))
    send(page, "break it")
    expect(page.locator(".changes .added")).to_have_text("+shell")
    expect(page.locator(".changes .removed")).to_have_text("-# Project")
    press(page, "Undo…")
    expect(outcome(page)).to_contain_text("would restore: README.md")
    send(page, "/loop ls")
    expect(outcome(page)).to_have_text("This project has no loops.")
    shoot(page, "built-in")

    page.get_by_role("link", name="New session").click()
    send(page, "/reveiw")
    expect(outcome(page)).to_contain_text("Not run")
    send(page, "/rewind")
    expect(outcome(page)).to_contain_text(re.compile("Would undo run .*: break it"))
    assert (solon.project / "README.md").read_text() == "shell\n"
    shoot(page, "confirm")
    press(page, "Undo that run")
    expect(page.locator(".undo")).to_contain_text("Undone by /rewind · 1 file put back")
    assert (solon.project / "README.md").read_text() == "# Project\n"
    send(page, "/rewind")
    expect(outcome(page)).to_contain_text("Not done")
    expect(history(page)).to_have_text([re.compile("break itFailed · undone")])
    shoot(page, "undone")

    session = page.url.partition("#")[2]
    web.process.terminate()
    web.process.wait(30)
    with closing(Served(solon)) as again:
        page.goto(f"{again.url}#{session}")
        expect(page.locator(".undo")).to_contain_text("restored: README.md")
        expect(outcome(page)).to_contain_text("Failed")


def test_a_run_from_a_terminal_is_followed_through_a_dropped_connection(solon, model, page):
    model.script(bash("until [ -e go ]; do sleep .1; done"), bash("echo second"), finish())
    with solon.start("run", "from the terminal"):
        history(page).click()
        expect(outcome(page)).to_contain_text(re.compile("Waiting for bash.*started elsewhere"))
        page.context.set_offline(True)
        expect(page.locator("#connection")).to_contain_text("Trying again")
        solon.write("go", "")
    page.context.set_offline(False)
    expect(outcome(page)).to_contain_text("Passed")
    expect(page.locator(".steps > .step")).to_have_count(2)
    expect(page.locator("#connection")).to_be_hidden()


def test_a_loop_is_one_live_row_with_its_runs(solon, model, page):
    model.respond = lambda body: finish("`test_accents` fails.", "failed")
    send(page, "/loop 0.3s is it healthy")
    expect(page.locator(".child.failed").nth(2)).to_contain_text("test_accents")
    expect(history(page)).to_have_text([re.compile(r"/loop 0.3s is it healthyFailed · Looping · \d+ runs")])
    page.locator(".child > summary").last.click()
    expect(page.locator(".child .markdown code")).to_have_text("test_accents")
    shoot(page, "loop")
    press(page, "Stop the loop")
    expect(page.locator(".loop > .outcome")).to_contain_text("Loop ended: stopped")


def test_diffs_have_true_counts_and_a_pass_shows_its_evidence(solon, model, page):
    solon.write("far.txt", "".join(f"{n if n % 3000 else 'old'}\n" for n in range(9000)))
    big = "".join(f"line {n} of the big file\n" for n in range(3000))
    model.script(
        call("write", path="big.txt", content=big),
        call("edit", path="far.txt", old="old", new="new", all=True),
        finish(),
    )
    send(page, '/explain --verify "test')
    expect(page.get_by_role("alert")).to_contain_text("--verify needs a value")
    send(page, '--verify "test -s big.txt" write it')
    expect(page.locator(".checks li")).to_have_text(["test -s big.txtexit 0"])
    expect(page.locator(".evidence p")).to_contain_text("test -s big.txt")
    expect(page.locator(".steps .note")).to_contain_text(["+3,000 −0", "+3 −3"])
    expect(page.locator(".steps .cut")).to_contain_text("The diff is cut here")
    expect(page.locator(".steps .diff").first.locator("span").last).to_have_text(re.compile("big file$"))
    shoot(page, "evidence")


def test_findings_items_and_subagents(solon, model, page):
    solon.write("cart.py", "def total(prices):\n    return sum(prices[1:])\n")
    solon.write("package-lock.json", "{}\n")
    found = {"path": "cart.py", "line": 2, "severity": "critical", "message": "The first price is left out."}
    fix = {"fix": "    return sum(prices)"}
    model.script(call("finish", status="passed", answer="One bug.", findings=[found | fix]))
    send(page, "/review")
    expect(page.locator(".finding .removed")).to_have_text("2 return sum(prices[1:])")
    expect(page.locator(".finding .added")).to_contain_text("return sum(prices)")
    expect(page.locator(".skipped li")).to_contain_text("package-lock.json")
    expect(page.locator(".outcome .markdown")).to_have_text("One bug.")
    shoot(page, "review")

    model.script(
        call("task", description="Count the files", prompt="Count them."), bash("ls"), finish("3"), finish()
    )
    send(page, "use a subagent to count the files")
    expect(outcome(page)).to_contain_text("Passed")
    page.locator(".agent > summary").click()
    expect(page.locator(".agent .step code")).to_have_text("ls")
    shoot(page, "subagent")

    model.respond = lambda body: finish(
        "looked", "failed" if "two" in json.dumps(body["messages"][1:]) else "passed"
    )
    solon("run", "--each", "-", "look at", stdin="one\ntwo\n")
    page.get_by_role("link", name="look at").click()
    expect(page.locator(".child > summary")).to_have_text(["onePassed", "twoFailed"])
    page.locator(".child.failed > summary").click()
    expect(page.locator(".child .markdown")).to_have_text("looked")
    expect(history(page)).to_have_count(2)
    shoot(page, "batch")


@pytest.mark.parametrize("wire", MODELS)
def test_a_provider_that_refuses_fails_or_hangs(model, page, wire):
    model.script(error(401, "bad key"), say("No.")._replace(stop="content_filter"))
    send(page, f"--model {MODELS[wire]} --retry-time 1.5 go")
    expect(outcome(page)).to_contain_text(re.compile(r"Error.*bad key.*start it again", re.DOTALL))
    shoot(page, "refused")
    press(page, "Retry")
    expect(page.locator(".outcome").nth(1)).to_contain_text(re.compile("refused|declined|filter"))
    expect(outcome(page)).not_to_contain_text("Passed")

    model.script(error(503, "down", retry_after=1), error(503, "still down", retry_after=60))
    press(page, "Retry")
    expect(outcome(page)).to_contain_text(re.compile("Error.*still down", re.DOTALL))

    model.script(error(529, retry_after=1), stall(finish("half")), finish("at last"))
    press(page, "Resume")
    expect(outcome(page)).to_contain_text(
        re.compile(r"Waiting for the model for \d+ s, try 2 · \d+ s in all")
    )
    shoot(page, "hang")
    press(page, "Stop")
    expect(history(page)).to_contain_text("Stopped")
    press(page, "Resume")
    expect(outcome(page)).to_contain_text(re.compile("Passed.*at last"))
    assert {path.rpartition("/")[2] for path in model.paths} == {wire.replace("chat", "completions")}
