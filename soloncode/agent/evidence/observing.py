"""Runs a shell command of the model's, or of the command's file, so that its checks go on record."""

from collections.abc import Callable

from soloncode.agent.evidence.check import CHECKS_NOTHING, FAKE, PASSED, UNSEEN, Check, ending_of
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.rewriting import rewrite
from soloncode.agent.tools.tool import Output
from soloncode.events import Events


def run_observed(
    ledger: Ledger, command: str, execute: Callable[[str], Output], events: Events, is_marked: bool
) -> Output:
    observer = ledger.watcher.observer(lambda started: ledger.follow(started, command, events, parts=None))
    rewritten = rewrite(command, observer, is_marked)
    if rewritten and rewritten.observed:
        ledger.note_outputs(command)
    output = execute(rewritten.text if rewritten else command)

    whole = Check(
        command, [], ledger.folder, exit_code=output.exit_code, output=output.text, is_improvised=True
    )
    if rewritten is None:
        ledger.add(whole._replace(exit_code=None, ending=UNSEEN), events)
    elif rewritten.shadowed and not rewritten.observed:
        faked = whole._replace(words=rewritten.shadowed)
        ending = ending_of(faked, output.exit_code, output.text)
        ledger.add(faked._replace(ending=FAKE if ending == PASSED else ending), events)
    elif is_marked and (rewritten.ends_in_assertion or not rewritten.observed):
        ending = ending_of(whole, output.exit_code, output.text)
        is_empty_pass = ending == PASSED and rewritten.does_nothing
        ledger.add(whole._replace(ending=CHECKS_NOTHING if is_empty_pass else ending), events)
    return output
