"""What `install` and `listen` do before going online: see that there is a config, a view, and a sandbox that holds."""

from collections.abc import Callable, Sequence
from pathlib import Path

from parley_cli import config
from parley_cli.agents import Agent
from parley_cli.base import home, paths, terminal
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import agent_program, confinement, in_its_place, shares
from parley_cli.sandbox.machine import Unconfinable
from parley_cli.setup import agent_choice, config_edit, report, sharing, starter, view_report
from parley_cli.view import View


def prepare(share: Sequence[str], agent_name: str | None, *, confined: bool, tell: Callable[[str], None]) -> Config:
    """`share`, `agent_name` and `confined` come from the flags. Raises Failure."""
    wanted = [sharing.checked(typed) for typed in share]
    agent = None if agent_name is None else agent_choice.named(agent_name)
    if not config.exists():
        _write_starter(agent or agent_choice.pick(), wanted, confined, tell)
    if confined and not wanted:
        wanted = sharing.ask_about_mentioned(config.load())

    # Saved all at once, and only if the result works: a running service would use it from its next question.
    with config_edit.editing() as edit:
        if not confined:
            _turn_sandbox_off(edit)
        elif wanted:
            if not edit.settings.sandbox:
                edit.set("sandbox", True)
            sharing.add_to(edit, wanted)
        change = agent_choice.change_to(agent, edit) if agent else ""
        settings = edit.settings
        shown = view_report.summary_with_advice(_tried(settings)) if settings.sandbox else ""
    if not settings.sandbox:
        confinement.remove_view()
    version_problem = agent_program.check_version(settings, afresh=False)
    for news in filter(None, [change, version_problem, report.summary(settings), shown]):
        tell(news)
    return settings


def _tried(settings: Config) -> View:
    """Raises Failure unless every share is served, the agent's program is found, and the sandbox holds."""
    shares.check_present(settings)
    shown = view_report.build(settings)
    sharing.check_served(shown, settings.shared_paths)
    try:
        in_its_place.check_sandbox(settings, shown)
    except Unconfinable as why:
        raise Failure(
            f"This machine cannot confine your agent.\n{why}\n"
            "Do that and run this again, or add --no-sandbox to let the agent run as you, unconfined."
        ) from None
    return shown


def _write_starter(agent: Agent, wanted: list[Path], confined: bool, tell: Callable[[str], None]) -> None:
    if confined:
        _tried(Config("true"))  # before any question is asked, or file written
        if not wanted and terminal.is_interactive():
            wanted = sharing.ask_what()
    distinct = {paths.real(path): home.abbreviated(path) for path in wanted}
    if news := starter.write_if_missing(agent, list(distinct.values()), confined=confined):
        tell(news)


def _turn_sandbox_off(edit: config_edit.Edit) -> None:
    if edit.settings.share is not None or edit.settings.hosts is not None:
        raise Failure(f"--no-sandbox would undo what {config.path()} limits. Remove `share` and `hosts` from it first.")
    if edit.settings.sandbox:
        edit.set("sandbox", False)
