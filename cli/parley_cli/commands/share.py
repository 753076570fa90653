"""`share`, `share add` and `share remove`."""

from typing import Annotated

import typer

from parley_cli.base.terminal import say, say_json
from parley_cli.commands import options

app = typer.Typer(rich_markup_mode=None)

Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Folders or files.")]


@app.callback(invoke_without_command=True)
def share(context: typer.Context, as_json: options.Json = False) -> None:
    """List what your agent may read, or change it.

    Changes apply from the next question, and keep the comments in config.toml.
    """
    if context.invoked_subcommand:
        return
    from parley_cli.setup import sharing

    settings = sharing.confined_config()
    if as_json:
        say_json({"shares": list(map(str, settings.shared_paths))})
    else:
        say(sharing.listing(settings))


@app.command()
def add(paths: Paths) -> None:
    """Share more, and say what your agent now sees."""
    from parley_cli.setup import sharing, view_report

    sharing.confined_config()
    say(view_report.summary_with_advice(sharing.add([sharing.checked(typed) for typed in paths])))


@app.command()
def remove(paths: Paths) -> None:
    """Stop sharing, and delete those parts of the view."""
    from parley_cli.setup import sharing, view_report

    sharing.confined_config()
    settings = sharing.remove([sharing.located(typed) for typed in paths])
    say(f"No longer shared: {', '.join(paths)}")
    say(view_report.summary_with_advice(view_report.build(settings)) or "Nothing is shared.")
