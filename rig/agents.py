"""The real agents that the tests run, each at one version and in a folder of its own under `.tools/agents`."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Final, NamedTuple

from rig import offline

INSTALL_COMMAND: Final = "scripts/install-agents"

_ROOT: Final = Path(__file__).parents[1]
_FOLDER: Final = (_ROOT / ".tools/agents").resolve()


class Release(NamedTuple):
    """One agent, as its maker publishes it."""

    package: str
    version: str
    from_npm: bool = True  # otherwise it is a Python package
    install_script: str | None = None  # npm would run this with the network and the developer's home


RELEASES: Final = {
    "claude": Release("@anthropic-ai/claude-code", "2.1.358", install_script="install.cjs"),
    "codex": Release("@openai/codex", "0.177.3"),
    "gemini": Release("@google/gemini-cli", "0.72.0"),
    "opencode": Release("opencode-ai", "1.19.5", install_script="postinstall.mjs"),
    "llm": Release("llm", "0.36", from_npm=False),
}


def program(name: str) -> Path | None:
    """None unless the pinned version is completely installed."""
    return _FOLDER / name / "bin" / name if _receipt(name).exists() else None


def _receipt(name: str) -> Path:
    return _FOLDER / name / f"installed-{RELEASES[name].version}"


def _install(name: str) -> None:
    release, prefix = RELEASES[name], _FOLDER / name
    print(f"Installing {name} {release.version} into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    if release.from_npm:
        options = ["--global", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        _run("npm", "install", *options, "--prefix", prefix, f"{release.package}@{release.version}")
    else:
        uv, pin = _ROOT / "scripts/uv", f"{release.package}=={release.version}"
        _run(uv, "venv", "--quiet", "--no-project", "--python", sys.executable, prefix)
        _run(uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", prefix, pin)
    if release.install_script:
        script = prefix / "lib/node_modules" / release.package / release.install_script
        with offline.isolated(["node", script]) as command:
            _run(*command)
    _receipt(name).touch()


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with (_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in RELEASES:
            if program(name):
                continue
            if problem := offline.obstacle() or (None if shutil.which("npm") else "needs npm, with Node 20 or later"):
                sys.exit(f"Installing the agents {problem}.")
            try:
                _install(name)
            except subprocess.CalledProcessError:
                sys.exit(f"Could not install {name}: see the error above. Run {INSTALL_COMMAND} again to go on.")


if __name__ == "__main__":
    main()
