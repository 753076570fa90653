"""Decides who turns speech into text: an API, the model on this computer, or nobody."""

from pathlib import PurePath
from urllib.parse import urlsplit

from duma.events import Engine
from duma.settings import Settings
from duma.voice.model import installed_model, missing_libraries


def choose_engine(settings: Settings) -> Engine:
    """Looks for the model on every call, so that a download takes effect without a restart."""
    if settings.api_key and settings.transcriber != "local":
        host = urlsplit(settings.base_url).hostname
        return Engine("openai", f"Transcribed by {'OpenAI' if host == 'api.openai.com' else host}")

    add_key = f"Add OPENAI_API_KEY to {settings.config_path} and restart Duma."
    if settings.transcriber == "openai":
        return Engine(None, "No API key for transcription", add_key)

    model, missing = installed_model(settings.model_folder), missing_libraries()
    if model and not missing:
        return Engine("local", f"Transcribed on this computer by {PurePath(model).name}")
    if model:
        return Engine(None, "The speech model cannot run", missing)
    if settings.transcriber == "local":
        return Engine(None, "No speech model", "Run `duma voice download`.")
    return Engine(None, "No API key or speech model", f"{add_key} Or run `duma voice download`, which needs no key.")
