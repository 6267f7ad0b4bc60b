"""A task's processes: what they are given, how their output is cut, and that none is left behind."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness import alive, wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, call

from soloncode.workspace.output import MAX_LINES, SPILL_BYTES, Collector
from soloncode.workspace.secrets import Secrets

pytest_plugins = ["attempts"]
linux = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("setsid"), reason="needs a subreaper, /proc and setsid"
)
STUBBORN = "(trap '' TERM; exec sleep 300) & echo $! > stubborn"
DAEMON = "(setsid sh -c 'echo $$ > daemon; exec sleep 300' &>/dev/null &); until [ -s daemon ]; do :; done"


def survivors(solon, *names):
    return [name for name in names if alive((solon.project / name).read_text())]


def test_a_fresh_unattended_shell(solon, attempt):
    results, _ = attempt(
        bash("cd /; X=1; echo out; echo err >&2; exit 7"),
        bash('cat; [[ $PWD = */project ]] && echo "${X:-fresh} $SOLONCODE_TASK ${GIT_INDEX_FILE:-no-index}"'),
        bash("git commit --allow-empty; git log | head -1; : < /dev/tty"),
        bash("printf 'a\\377b'; kill -9 $$"),
        bash("echo \0"),
        env={"GIT_INDEX_FILE": ".git/index", "GIT_EDITOR": "sleep 300"},
    )
    assert results[0] == "out\nerr\n[exit code 7]"
    assert results[1] == "fresh 1 no-index\n[exit code 0]"
    assert "empty commit message" in results[2] and results[2].endswith("[exit code 1]")
    assert results[3] == "a\ufffdb\n[exit code 137]"
    assert "could not be started" in results[4]


def test_a_background_server_lives_until_the_run_ends(solon, attempt):
    server = (
        "(until [ -e go ]; do sleep 0.01; done; seq 200000; touch wrote; exec sleep 300) & echo $! > server"
    )
    wait = call(
        "bash", command="touch go; until [ -e wrote ]; do sleep 0.01; done; kill -0 $(<server)", timeout=30
    )
    results, _ = attempt(bash(server), wait)
    assert results == ["[exit code 0]"] * 2
    assert survivors(solon, "server") == []


def test_a_killed_background_process_leaves_no_zombie(attempt):
    wait = call("bash", command="kill $(<pid); while kill -0 $(<pid); do sleep 0.01; done", timeout=30)
    results, _ = attempt(bash("sleep 300 & echo $! > pid"), wait)
    assert results[1].endswith("[exit code 0]")


@linux
def test_a_timeout_ends_that_call_only(attempt):
    hang = f"{STUBBORN}; echo so far; setsid sleep 300 & echo $! > apart; wait"
    check = "for name in earlier stubborn apart; do kill -0 $(<$name) 2>/dev/null && echo $name; done"
    results, _ = attempt(
        bash("sleep 300 & echo $! > earlier"), call("bash", command=hang, timeout=1), bash(check)
    )
    assert results[1] == "so far\n[timed out after 1 s]"
    assert results[2].splitlines()[:-1] == ["earlier"]


@linux
@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_daemons_end_with_the_run(solon, attempt, sandbox):
    (scratch,), _ = attempt(bash(f"{DAEMON}; echo $SOLONCODE_TMP"), options=("--sandbox", sandbox))
    assert survivors(solon, "daemon") == []
    assert "soloncode-" in scratch and not os.path.exists(scratch.splitlines()[0])


@linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_tree(solon, model, number):
    model.script(bash(f"trap 'touch cleaned' EXIT; {DAEMON}; sleep 300 & echo $! > child; touch ready; wait"))
    with solon.start("run", "go") as run:
        wait_for((solon.project / "ready").exists)
        run.send_signal(number)
        assert run.wait(30) == 128 + number
    assert survivors(solon, "daemon", "child") == []
    assert (solon.project / "cleaned").exists()


def test_the_tree_ends_even_if_we_are_killed(solon, model):
    model.script(bash("sleep 300 & echo $! > earlier"), bash(f"{STUBBORN}; sleep 0.1; touch ready; wait"))
    with solon.start("run", "go") as run:
        wait_for((solon.project / "ready").exists)
        run.kill()
    wait_for(lambda: not survivors(solon, "earlier", "stubborn"))


@linux
def test_other_groups_and_daemons_end_if_we_are_killed(solon, model):
    timed = "timeout 300 sh -c 'echo $$ > {}; exec sleep 300'"
    earlier = f"{timed.format('earlier')} & {DAEMON}; until [ -s earlier ]; do :; done"
    model.script(bash(earlier), bash(f"sleep 0.1; {timed.format('timed')}; echo over"))
    with solon.start("run", "go") as run:
        wait_for(lambda: (solon.project / "timed").exists() and (solon.project / "timed").read_text())
        run.kill()
    wait_for(lambda: not survivors(solon, "earlier", "daemon", "timed"), 10)


@pytest.mark.skipif(not os.path.isdir("/usr/share/i18n/locales"), reason="needs the sources of locales")
def test_a_latin_1_locale(solon, attempt, tmp_path):
    subprocess.run(["localedef", "-i", "POSIX", "-f", "ISO-8859-1", tmp_path / "latin"], capture_output=True)
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}
    results, _ = attempt(bash("locale charmap; echo '✓ é' | tee out"), env=env)
    assert results == ["ISO-8859-1\n✓ é\n[exit code 0]"]
    assert (solon.project / "out").read_text("utf-8") == "✓ é\n"


def test_long_output_has_a_head_a_tail_and_a_readable_spill(solon, attempt):
    (text,), _ = attempt(bash("seq 50000"))
    lines, spill = text.splitlines(), re.search(r" in (\S+)\]", text)[1]
    assert lines[:1000] + lines[1001:-1] == [str(n) for n in (*range(1, 1001), *range(49001, 50001))]
    results, _ = attempt(
        bash(f"wc -l < {spill}"), call("read", path=spill, offset=25000, limit=1), bash("seq 50000")
    )
    assert [result.split()[0] for result in results[:2]] == ["50000", "25000"]
    assert results[2] == text


@linux
def test_memory_stays_flat(solon, attempt):
    peak = bash("grep VmHWM /proc/$PPID/status")
    (before, text, after), _ = attempt(peak, bash("head -c 300M /dev/zero | tr '\\0' x; echo end"), peak)
    assert int(after.split()[1]) - int(before.split()[1]) < 20_000
    assert len(text) < 31_000 and text.endswith("xend\n[exit code 0]")
    assert [path.stat().st_size for path in solon.state.glob("projects/*/spill/*")] == [SPILL_BYTES]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "é", "\n", "word\n"]), st.integers(0, 2500)), max_size=5),
    st.integers(100, 9000),
)
def test_cutting_keeps_both_ends_within_the_limit(tmp_path_factory, runs, limit):
    collector = Collector(Secrets({}), limit, str(tmp_path_factory.getbasetemp() / "spill"))
    for piece, count in runs:
        collector.feed(piece.encode() * count)
    whole, (text, spill) = "".join(piece * count for piece, count in runs), collector.finish()
    if len(whole.encode()) <= limit and whole.count("\n") <= MAX_LINES:
        assert (text, spill) == (whole, None)
    else:
        head, tail = re.split(r"\n\[\d.*\]\n", text)
        assert whole.startswith(head) and whole.endswith(tail) and len((head + tail).encode()) <= limit
        with open(spill, encoding="utf-8") as file:
            assert file.read() == whole
