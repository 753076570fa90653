"""Options that several commands take."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]
Relay = Annotated[
    str | None, typer.Option("--relay", metavar="URL", envvar="PARLEY_RELAY", help="The relay's address.")
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Print the login link instead of opening it.")]
