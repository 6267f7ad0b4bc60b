"""Carries out one agent task."""

from functools import partial

from soloncode.agent.run import Brief, Run, open_run
from soloncode.agent.tools.wanted import wants_task
from soloncode.events import Events
from soloncode.result import Outcome
from soloncode.runs.plans import TaskPlan
from soloncode.runs.prompt import task_prompt
from soloncode.runs.variables import variables_for
from soloncode.workspace.secrets import Secrets


def execute_task(plan: TaskPlan, secrets: Secrets, events: Events) -> Outcome:
    with open_run(plan.task, secrets, events) as run:
        context = run.context
        if plan.stdin or "@" in plan.task.own_text:  # the prompt may quote any of the project's files
            secrets.search_project()
        if plan.command:
            context.shell.env |= plan.command.folder_variables(plan.task.project)
        variables = variables_for(context, plan.stdin)
        prompt = task_prompt(plan, context.shell.policy, secrets, partial(_run_inline, run), variables)
        more_tools = []
        if wants_task(context):
            from soloncode.runs.subagents import Subagents

            more_tools.append(Subagents(run, plan).tool())
        return run.work(Brief(prompt, more_tools=more_tools))


def _run_inline(run: Run, command: str) -> str:
    from soloncode.agent.own_shell import run_inline

    return run_inline(run.context, run.evidence, command)
