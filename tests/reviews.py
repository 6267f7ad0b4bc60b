"""What the tests of reviews share."""

import json
import re

from scripted import call


def finding(path="a.py", line=1, severity="critical", message="it breaks", **more):
    return {"path": path, "line": line, "severity": severity, "message": message, **more}


def found(*findings, answer="Read.", status="passed"):
    return call("finish", answer=answer, findings=list(findings), status=status)


def prompt_of(body):
    return body["messages"][1]["content"]


def prompts(model):
    return "\n".join(map(prompt_of, model.requests))


def paths_in(body):
    return re.findall(r'<diff path="(.*?)"', prompt_of(body))


def paths_sent(model):
    """Since the last call."""
    paths = sorted(path for body in model.requests for path in paths_in(body))
    model.requests.clear()
    return paths


def finds_bugs(body):
    """A model that reports each added line that says BUG."""
    diffs = re.findall(r'(?s)<diff path="(.*?)".*?>\n(.*?)</diff>', prompt_of(body))
    lines = [(path, number) for path, text in diffs for number in re.findall(r"(?m)^ *(\d+) \+.*BUG", text)]
    return found(*(finding(path, int(number)) for path, number in lines))


def commit(solon, files, message="Change"):
    for name, text in files.items():
        solon.write(name, text)
    solon.git("add", "-A")
    solon.git("commit", "-qm", message)


def branch(solon, files, base=None):
    """A branch `topic` with these files, from a `main` that has those of `base`."""
    if base:
        commit(solon, base, "Base")
    solon.git("switch", "-qc", "topic")
    commit(solon, files)


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def small_window(solon, model, tokens=32_000):
    solon.config(
        f'[models.small]\nmodel = "openai/small"\nbase-url = "{model.url}"\ncontext-window = {tokens}\n'
    )
    solon.env["SOLONCODE_MODEL"] = "small"


def size_in_tokens(body):
    return len(json.dumps(body)) // 4
