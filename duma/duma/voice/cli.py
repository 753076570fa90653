"""The `duma voice` commands."""

import sys
from typing import Annotated

import typer

from duma.errors import Unavailable
from duma.settings import load_settings
from duma.voice.engine import choose_engine
from duma.voice.model import DEFAULT_MODEL, missing_libraries

app = typer.Typer(help="Transcribe speech on this computer, with no API key.", no_args_is_help=True)


@app.command()
def download(
    model: Annotated[str, typer.Argument(help="A Whisper model on Hugging Face, or a folder that holds one.")] = (
        DEFAULT_MODEL
    ),
) -> None:
    """Fetch a speech model, in place of any earlier one.

    The default is a 1.6 GB download that leaves 0.8 GB. For English alone, openai/whisper-base is far smaller.
    """
    settings = load_settings()
    if advice := missing_libraries():
        raise Unavailable(advice)
    try:
        from duma.voice.download import install

        install(model, settings.model_folder)
    except KeyboardInterrupt:
        print("\nInterrupted. Run this again to finish.", file=sys.stderr)
        raise typer.Exit(130) from None
    if choose_engine(settings).kind == "local":
        print("Duma uses it from the next recording on.")
    else:
        print(f'To use it in place of the API, set "DUMA_TRANSCRIBER": "local" in {settings.config_path}.')
