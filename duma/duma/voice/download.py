"""`duma voice download`: fetches a model, converts it and puts it in place.

The work is done in `model.partial`, and the result replaces `model` only when it is whole.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from duma.errors import Conflict, DumaError, Refused, Unavailable
from duma.voice.convert import FILES, WEIGHTS, convert
from duma.voice.model import DEFAULT_MODEL, SOURCE_FILE, installed_model

_EXAMPLES: Final = f"Name one such as {DEFAULT_MODEL} or openai/whisper-base, or a folder that holds one."
# 16-bit weights halve, and a little is left unconverted.
_CONVERTED_SHARE: Final = 0.55


def install(model: str, target: Path) -> None:
    """`model` is a folder, or else a name on Hugging Face."""
    try:
        folder = _as_folder(model)
        if folder is None and installed_model(target) == model:
            print(f"{model} is already in {target}.")
            return
        with _workspace(target) as work:
            source = folder or _fetch(model, work)
            _require_space(work, (source / WEIGHTS).stat().st_size * _CONVERTED_SHARE)
            print("Converting it for this computer...", flush=True)
            try:
                _convert(str(folder or model), source, work / "new")
            except Refused:
                _remove(work / "fetched")  # Or the next run would convert the same bad files.
                raise
            if target.exists() or target.is_symlink():
                target.rename(work / "old")
            (work / "new").rename(target)
            shutil.rmtree(work)
    except OSError as error:
        raise Unavailable(
            f"Cannot install the model: {error.strerror} ({error.filename or target}). Fix that, then run this again."
        ) from None
    print(f"{model} is now in {target}.")


def _as_folder(model: str) -> Path | None:
    folder = Path(model)
    if not (model and folder.is_dir()):
        if folder.exists() or model.startswith(("/", ".", "~")):
            raise Refused(f"{model!r} is not a folder. {_EXAMPLES}")
        return None
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise Refused(f"{folder} lacks {', '.join(missing)}. Copy them from the model's page on Hugging Face.")
    return folder.resolve()


@contextmanager
def _workspace(target: Path) -> Iterator[Path]:
    """Cleared of what an interrupted run left, except for the files that it had finished fetching."""
    work = target.with_suffix(".partial")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    work.mkdir(exist_ok=True)
    lock = os.open(work, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict("Another `duma voice download` is running. Wait for it to end.") from None
        for leftover in [work / "new", work / "old", *work.rglob("*.incomplete")]:
            _remove(leftover)
        yield work
    finally:
        os.close(lock)


def _fetch(model: str, work: Path) -> Path:
    folder = work / "fetched" / model.replace("/", "--")
    hub.logging.set_verbosity_error()
    try:
        size = hub.get_hf_file_metadata(hub.hf_hub_url(model, WEIGHTS)).size or 0
        if not (folder / WEIGHTS).exists():
            _require_space(work, size * (1 + _CONVERTED_SHARE))
        print(f"Downloading {model} ({size / 1e6:,.0f} MB)...", flush=True)
        for name in FILES:
            hub.hf_hub_download(model, name, local_dir=folder)
    except HFValidationError:
        raise Refused(f"{model!r} is neither a folder nor a model's name. {_EXAMPLES}") from None
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):  # Hugging Face answers 401 for a name that it does not know.
            raise Refused(f"Hugging Face offers no Whisper model {model!r} (status {status}). {_EXAMPLES}") from None
        raise Unavailable(f"Hugging Face answered with status {status}. Run this again later.") from None
    except Exception as error:
        # The library passes on its transports' own errors, which have no common base.
        if isinstance(error, DumaError) or (isinstance(error, OSError) and error.errno):
            raise
        raise Unavailable(
            f"Could not download from Hugging Face ({type(error).__name__}). Check the network, then run this again."
        ) from None
    return folder


def _convert(name: str, source: Path, target: Path) -> None:
    target.mkdir()
    try:
        convert(source, target)
    except OSError:
        raise
    except MemoryError:
        raise Unavailable(f"There is too little memory to convert {name}. Free some, or name a smaller one.") from None
    except Exception as error:
        # The files may hold anything, and each library complains in its own way.
        raise Refused(
            f"{name} is damaged, or is not a Whisper model ({type(error).__name__}: {error}). {_EXAMPLES}"
        ) from None
    (target / SOURCE_FILE).write_text(f"{name}\n", "utf-8", "replace")


def _require_space(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise Unavailable(
            f"The model needs {needed / 1e6:,.0f} MB in {folder.parent}, and only {free / 1e6:,.0f} MB is free."
            " Make room, or name a smaller one, such as openai/whisper-base."
        )


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
