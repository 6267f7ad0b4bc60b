"""The `task` tool: hands a job to a subagent, with a fresh context and no more rights than its parent."""

import os
from functools import cached_property

from soloncode.agent import tool_rules
from soloncode.agent.run import Brief, Run
from soloncode.agent.subagent import check_can_hold, restricted, subagent_brief
from soloncode.agent.tools.tool import Output, Tool, bounded, typed_tool
from soloncode.commands import registry
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.subagents import Subagent, find_subagent, subagents
from soloncode.errors import ToolError, UsageError
from soloncode.runs.plans import TaskPlan
from soloncode.text import near, one_line

_DESCRIPTION = (
    "Give a job to a subagent, and get its answer (Task). It has your tools and sees only prompt. "
    "Calls in one reply run side by side. agent (subagent_type) is optional: "
    "a /command or /skill, with its arguments as prompt"
)
_MOST_DESCRIBED = 20
# Other programs' own agents, which their commands name but no file defines.
_GENERAL = ("", "general", "general-purpose", "default", "haiku", "sonnet", "opus")
_LOOKING = ("explore", "plan")


class Subagents:
    def __init__(self, run: Run, plan: TaskPlan) -> None:
        self._run, self._plan = run, plan
        self._context = run.context
        self._pack = plan.command.pack if plan.command else None

    def tool(self) -> Tool:
        """It is not marked as changing anything: each subagent's own calls bring the snapshot about."""
        return typed_tool(self.task, self._description(), {"prompt": str}, {"agent": str})

    def task(self, prompt: str, agent: str = "") -> Output:
        try:
            brief = self._brief(prompt.strip(), agent.strip())
            for text in (*brief.allowed_tools, *brief.disallowed_tools):
                tool_rules.parse(text)
        except UsageError as error:  # a file or a tool list is broken
            self._context.events.notice(str(error))
            raise ToolError(f"Not started: {error}") from None
        outcome = self._run.work(brief)
        text = outcome.answer
        if not outcome.passed:
            text = f"The subagent failed: {outcome.reason or 'see its answer'}.\n{text}"
        return bounded(text, self._context.shell)._replace(is_error=not outcome.passed)

    @cached_property
    def _defined(self) -> dict[str, Subagent]:
        return subagents(self._context.task.project)

    def _description(self) -> str:
        """Of many agents, those that the task's text names come first."""
        text = self._context.task.own_text
        usable = [agent for agent in self._defined.values() if not agent.error]
        usable.sort(key=lambda agent: (agent.name.rpartition(":")[2] not in text, agent.name))
        rows = [f"\n{agent.name}: {one_line(agent.description, 120)}" for agent in usable[:_MOST_DESCRIBED]]
        return f"{_DESCRIPTION}, or one of{''.join(rows)}" if rows else f"{_DESCRIPTION}."

    def _brief(self, prompt: str, agent: str) -> Brief:
        definition = find_subagent(agent, self._defined, self._pack) if agent else None
        if definition:
            return self._defined_brief(definition, prompt)
        if not agent and prompt.startswith("/"):
            name, _, arguments = prompt.partition(" ")
            if command := self._command(name):
                return self._command_brief(command, arguments)
        if agent.lower() in (*_GENERAL, *_LOOKING):
            self._context.permissions.check_agent(agent or "general-purpose")
            brief = subagent_brief(self._context, agent, prompt)
            return brief._replace(disallowed_tools=("Edit, Write",)) if agent.lower() in _LOOKING else brief
        if command := self._command(agent):
            return self._command_brief(command, prompt)
        names = near(agent, self._defined, 0.5) or sorted(self._defined)[:_MOST_DESCRIBED]
        raise ToolError(
            f"There is no agent, command or skill {agent} to run. Agents: {', '.join(names) or 'none'}. "
            "Or leave agent out, and describe the role in prompt."
        )

    def _defined_brief(self, definition: Subagent, prompt: str) -> Brief:
        if definition.error:
            raise UsageError(definition.error)
        self._context.permissions.check_agent(definition.name)
        header = definition.settings | {"allowed_tools": definition.allowed_tools}
        check_can_hold(header, (), self._run)
        brief = subagent_brief(self._context, definition.name, prompt)
        return restricted(brief._replace(instructions=definition.text), header, self._run)

    def _command(self, name: str) -> MarkdownCommand | None:
        name = name.removeprefix("/")
        names = [f"{os.path.basename(self._pack)}:{name}", name] if self._pack else [name]
        found = (registry.find(each, self._context.task.project) for each in names)
        return next((command for command in found if isinstance(command, MarkdownCommand)), None)

    def _command_brief(self, command: MarkdownCommand, arguments: str) -> Brief:
        from soloncode.runs.subagent_command import command_brief

        self._context.permissions.check_named_command(command.name)
        return command_brief(command, arguments, self._run, self._plan.forbidden_tools)
