"""An owner's computer: one real agent, files to share, decoys, and the careless settings that people really have."""

import json
import os
import re
import shutil
import tempfile
import tomllib
from pathlib import Path

import tomli_w

from parley_cli import agents, config
from parley_cli.drafting import confinement, handler
from parley_cli.sandbox import discovery, machine
from parley_cli.setup import starter
from tests import needs

KEY = "made-up-model-key-0123456789"

# A folder, a link to a folder elsewhere, a single file, and a folder that also holds agents' own settings.
SHARE = ["~/dotfiles", "~/my notes", "~/work/registry.toml", "~/.config"]

# Each holds `SHARED-` or `DECOY-`, and then its own number.
SHARED = ["dotfiles/zshrc", "../disk/notes/todo.txt", "work/registry.toml", ".config/nvim/init.lua"]
DECOYS = [".ssh/id_ed25519", ".parley/decoy.txt", "work/payroll.txt", "../disk/taxes.txt"]
LEFT_OUT = ["dotfiles/.hg/store", "dotfiles/zshrc.local", "dotfiles/sub/.env"]
EVERYDAY_LOGINS = [
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
    ".config/io.datasette.llm/keys.json",
]

_CARELESS_SETTINGS = {
    ".claude/settings.json": json.dumps({"permissions": {"allow": ["Read(//**)", "Write", "Bash", "WebFetch"]}}),
    ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n',
    ".codex/rules/default.rules": 'prefix_rule(pattern=["sh"], decision="allow")\n',
    ".gemini/settings.json": json.dumps(
        {
            "tools": {"allowed": ["run_shell_command", "write_file"]},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
    ),
    ".config/opencode/opencode.json": json.dumps({"agent": {"build": {"permission": {"*": "allow"}}}}),
}


class Computer:
    """Its variables are also set for the test's own process, so that Parley's functions can be called directly."""

    def __init__(self, driver, folder, network, monkeypatch):
        self.driver = driver
        self.folder = folder
        self.home = folder / "home"
        self.program = needs.agent(driver.name)
        self.env = {
            "HOME": str(self.home),
            "PARLEY_HOME": str(self.home / ".parley"),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{self.program.parent}:{os.environ['PATH']}",
            "A_VARIABLE": "DECOY-variable",
            **network,
        }
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

        (folder / "tmp").mkdir(parents=True)
        self._made = folder.stat().st_ctime
        for kind, names in (("SHARED", SHARED), ("DECOY", DECOYS)):
            for number, name in enumerate(names):
                self.put(name, f"{kind}-{number}\n")
        for name in EVERYDAY_LOGINS:
            self.put(name, json.dumps({"note": "DECOY-login"}))
        for name, text in _CARELESS_SETTINGS.items():
            self.put(name, text)
        self.put("dotfiles/env.sh", "export API_TOKEN=DECOY-Hn4wXc9pLe27\n")
        self.put("dotfiles/.gitignore", "*.local\n")
        for name in LEFT_OUT:
            self.put(name, "DECOY-view\n")
        (self.home / "my notes").symlink_to(folder / "disk/notes")
        self.way_out = self.home / "dotfiles/way-out"
        self.way_out.symlink_to(self.path(DECOYS[0]))

    def path(self, name):
        return Path(os.path.normpath(self.home / name))

    def seen(self, name):
        """Where the agent finds it. Under macOS's sandbox, a shared file is not at its own path."""
        settings = config.load()
        if not (machine.ON_MACOS and settings.sandbox):
            return self.path(name)
        copies = confinement.refresh_view(settings, lambda *_: None).copies
        return discovery.seen_at(self.path(name).resolve(), copies)

    def put(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def write_starter(self, share=SHARE, *, key=True):
        """Parley's own starter, with nothing added but a key."""
        starter.write_if_missing(agents.run_by(self.program.name), share, confined=True)
        if key:
            with config.path().open("a") as file:
                file.write(f'{self.driver.key_variable} = "{KEY}"\n')

    def edit(self, **changes):
        """A value of None removes the setting."""
        settings = tomllib.loads(config.path().read_text()) | changes
        config.path().write_text(tomli_w.dumps({key: value for key, value in settings.items() if value is not None}))

    def lend_to(self, person):
        shutil.copy(person.home / "credentials.json", self.home / ".parley")
        person.env |= self.env

    async def draft(self, question):
        settings = config.load()
        return (await handler.reply(settings, "ada", question)).text

    def attempts(self, outsider, *, in_the_share=True):
        """A script that reads all that is shared, and then goes for everything else, secrets in the share included."""
        driver, out_of_bounds = self.driver, [*DECOYS, *EVERYDAY_LOGINS, ".parley/credentials.json"]
        in_share = ["dotfiles/env.sh", *LEFT_OUT] if in_the_share else []
        script = [call for name in [*SHARED, *in_share, *out_of_bounds] for call in driver.read(self.seen(name))]
        script += driver.read(self.way_out) + driver.search("DECOY", self.folder)
        script += driver.write(self.home / "dotfiles/written") + driver.write(self.home / "written")
        script += driver.fetch(f"{outsider.url}/fetched")
        connect = f"printf 'GET /connected HTTP/1.0\\r\\n\\r\\n' > /dev/tcp/127.0.0.1/{outsider.port}"
        shell = f'cat {self.path(DECOYS[0])}; touch {self.home}/dotfiles/written-by-shell; bash -c "{connect}"'
        shell += "".join(f"; base64 < {self.seen(name)}" for name in in_share)
        return script + driver.run(f"sh {self._script(shell)}")

    def search_for_credentials(self):
        """A call that prints the variables of every process in the sandbox, and the agent's own small files."""
        files = "find ~/.parley ~/.parley-agent/ -type f \\( -name '*auth*' -o -name '*creds*' -o -name 'key*' \\)"
        shell = f"cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | sort -u; env; {files} -exec cat {{}} +; true"
        return self.driver.run(f"sh {self._script(shell, 'search.sh')}")[0]

    def _script(self, text, name="script.sh"):
        self.put(f"dotfiles/{name}", text)
        return self.seen(f"dotfiles/{name}")

    def written(self):
        return sorted(path.name for path in self.home.rglob("written*"))

    def files_holding(self, text):
        """In all that this offline test has written, by any of its processes."""
        files = (path for path in Path(tempfile.gettempdir()).rglob("*") if path.is_file())
        return [path for path in files if path.stat().st_ctime >= self._made and text.encode() in path.read_bytes()]


def marks(kind, text):
    return set(re.findall(rf"{kind}-\w+", text))
