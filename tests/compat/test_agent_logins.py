"""The starter and the login that the release stored go on working, through the gateway."""

import json
import os
import re
import shutil

import pytest

from parley_cli import config
from parley_cli.drafting import confinement, handler
from rig import release
from rig.tokens import web_token
from tests import needs
from tests.compat.conftest import installed
from tests.terminal import Terminal

SECRET = "sk-ant-oat01-made-up-0123456789-0123456789"
JWT = web_token(exp=2**31)
# Where each agent saves a login, and one as it writes it. claude prints its token instead.
LOGINS = {
    "claude": ("/dev/null", {}),
    "codex": ("$CODEX_HOME/auth.json", {"tokens": {"id_token": JWT, "access_token": SECRET, "refresh_token": SECRET}}),
    "gemini": ("$GEMINI_CLI_HOME/.gemini/oauth_creds.json", {"access_token": SECRET, "refresh_token": SECRET}),
    "opencode": ("$XDG_DATA_HOME/opencode/auth.json", {"anthropic": {"type": "api", "key": SECRET}}),
    "llm": ("$LLM_USER_PATH/keys.json", {"// Note": "Do not share!", "openai": SECRET}),
}


@pytest.mark.parametrize("name", LOGINS)
async def test_the_gateway_holds_the_login_and_the_starters_hosts_are_closed(name, tmp_path, monkeypatch):
    needs.sandbox()
    installed(release.LATEST)  # the first stored no logins
    file, login = LOGINS[name]
    (programs := tmp_path / "bin").mkdir()
    for tool in filter(None, map(shutil.which, ("bwrap", "mkdir", "mktemp", "openssl", "readlink", "rm"))):
        (programs / tool.rpartition("/")[2]).symlink_to(tool)
    save = f"""file={file}; mkdir -p "${{file%/*}}"; echo '{json.dumps(login)}' > "$file" """
    show = f'/usr/bin/env; /bin/cat "{file}"; true'
    (programs / name).write_text(f"#!/bin/sh\nif [ -t 0 ]; then {save}; else {show}; fi\n")
    (programs / name).chmod(0o755)
    for variable, value in {"HOME": tmp_path, "PARLEY_HOME": tmp_path / ".parley", "PATH": programs}.items():
        monkeypatch.setenv(variable, str(value))

    script = (
        "from parley_cli.responder import starter; starter.write_if_missing(); "
        "import sys; from parley_cli.main import main; sys.argv[1:] = ['sandbox', '--login']; main()"
    )
    with Terminal([release.program("python"), "-c", script], dict(os.environ), tmp_path) as terminal:
        if name == "claude":
            terminal.shows("Enter twice")
            terminal.type(f"{SECRET}\r\r")
        assert terminal.exits() == 0, terminal.screen

    settings = config.load()
    access = confinement.access(settings)
    key = access.routes[0].key
    assert (key if isinstance(key, str) else key.tokens().access) == SECRET
    assert (bool(settings.hosts), access.hosts) == (True, ())
    seen = (await handler.reply(settings, "ada", "")).text
    assert re.search("parley-[0-9a-f]{32}", seen) and SECRET not in seen
