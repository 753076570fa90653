"""Changes settings in `config.toml`, keeping the owner's comments and layout."""

import fcntl
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from parley_cli import config
from parley_cli.base import home, paths
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_shared.files import replacing


@dataclass
class Edit:
    """The config, with the changes that have been made so far."""

    settings: Config
    data: bytes

    def set(self, key: str, value: object, outdated: Collection[str] = ()) -> None:
        """A table is merged into the one that is there, and None in it removes an entry. `outdated` comments go."""
        try:
            document = tomlkit.parse(self.data.decode("utf-8-sig"))
        except TOMLKitError as error:
            raise Failure(
                f"{config.path()} is not plain TOML ({error}), so Parley left it as it is. "
                f"Mend that and try again, or change `{key}` there yourself."
            ) from None
        typed = next((each for each in document if each.strip().lower() == key), key)
        if isinstance(listed := document.get(typed), Array) and isinstance(value, list):
            _keep_in_step(listed, value)
        elif isinstance(value, dict):
            table = document.setdefault(typed, tomlkit.table())
            table.update({name: entry for name, entry in value.items() if entry is not None})
            for name in (name for name, entry in value.items() if entry is None):
                del table[name]
        else:
            document[typed] = value
        text = "".join(line for line in document.as_string().splitlines(keepends=True) if line.strip() not in outdated)
        self.data = (text.replace("\r\n", "\n").replace("\n", "\r\n") if b"\r\n" in self.data else text).encode()
        self.settings = config.parse(self.data)


@contextmanager
def editing() -> Iterator[Edit]:
    """Saves the changes at the end of the block. If that raises, the file stays as it was."""
    file = paths.real(config.path())  # a config that is a link stays one
    try:
        with ExitStack() as stack:
            folder = os.open(home.folder(), os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)  # or of two commands at once, one's change would be lost
            edit = Edit(config.load(), file.read_bytes())
            before = edit.data
            yield edit
            if edit.data != before:
                with replacing(file) as temporary:
                    temporary.write_bytes(edit.data)
                    shutil.copymode(file, temporary)
    except OSError as error:
        raise Failure(f"Cannot change {file}: {error.strerror}. Check its folder's permissions.") from None


def _keep_in_step(listed: Array, wanted: list[str]) -> None:
    """Entry by entry, as each may have a comment of its own."""
    for place in reversed(range(len(listed))):
        if config.with_tilde(listed[place].strip()) not in wanted:
            del listed[place]
    kept = {config.with_tilde(entry.strip()) for entry in listed}
    indent = re.search(r"\n([ \t]*)", listed.as_string())
    for entry in (entry for entry in wanted if entry not in kept):
        if indent:  # `append` would leave out a comma, if a comment's line follows the last entry
            listed.add_line(entry, indent=indent[1])
        else:
            listed.append(entry)
