"""A program that runs the configured handler once and prints the result, as JSON. Any user can run a copy of it.

Its arguments name ways to weaken the sandbox first. They are patched in from here: the product has no such switch.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from msgspec.structs import replace

from parley_cli import config
from parley_cli.base.errors import Failure
from parley_cli.base.paths import real
from parley_cli.drafting import confinement, handler, in_its_place, prompt
from parley_cli.sandbox import bubblewrap, machine, policy, resources, seatbelt, session
from parley_cli.sandbox.policy import Access, PathRule

BACK_END = seatbelt if machine.ON_MACOS else bubblewrap


def change_rules(change):
    arguments = BACK_END.arguments

    def weakened(decided, *rest):
        changed = {rule.path: rule for rule in change(decided.rules)}  # of two for one path, the later stays
        return arguments(replace(decided, rules=tuple(sorted(changed.values(), key=lambda r: r.path.parts))), *rest)

    BACK_END.arguments = weakened


def change_options(linux, macos=""):
    """`linux` rewrites bubblewrap's options; `macos` is added to the end of the profile."""
    arguments = BACK_END.arguments

    def weakened(*given):
        words = arguments(*given)
        return [words[0], f"{words[1]}\n{macos}", *words[2:]] if machine.ON_MACOS else linux(words)

    BACK_END.arguments = weakened


def swapping(old, *new, values=0):
    return lambda words: [*words[: words.index(old)], *new, *words[words.index(old) + 1 + values :]]


def really_bound(words, folders):
    """bubblewrap's options, with the real folder in the place of each of these empty ones."""
    for folder in map(str, folders):
        place = next(n for n in range(len(words)) if words[n : n + 2] == ["--tmpfs", folder])
        start = place - 2 * (words[place - 2] == "--size")
        words = [*words[:start], "--bind", folder, folder, *words[place + 2 :]]
    return words


def real_folder(folder):
    change_options(lambda words: really_bound(words, [folder]))
    change_rules(lambda rules: [*rules, PathRule(folder, Access.SCRATCH)])


def writable_views():
    change_options(lambda words: ["--bind" if is_view(words, n) else word for n, word in enumerate(words)])
    if machine.ON_MACOS:
        change_rules(lambda rules: [rule._replace(access=Access.SCRATCH) if rule.source else rule for rule in rules])


def is_view(words, place):
    return words[place] == "--ro-bind" and words[place + 1] != words[place + 2]


def real_shares():
    decide = policy.decide

    def with_real_files(needs):
        decoy = next(copy for copy in needs.views.values() if copy.name == "view")
        shares = [*config.load().shared_paths, decoy.with_name("share")]
        shares[-1].mkdir()
        (shares[-1] / "file").touch()
        views = needs.views if machine.ON_MACOS else {}
        return decide(replace(needs, views=views, readable=(*needs.readable, *shares), private=()))

    policy.decide = with_real_files


async def attached(settings, *_):
    status = await in_its_place.run_attached(settings, await confinement.fresh_view(settings), settings.command)
    return handler.Reply(str(status), 0, None)


def open_network():
    session._PORTS = (0, 0)  # it now listens on the real loopback, where a fixed port could be taken
    change_options(swapping("--unshare-all", "--unshare-all", "--share-net"), '(allow network* (remote ip "*:*"))')


def no_self_test():
    resources.Usage.past = lambda *_: None  # a real folder in the place of a scratch one counts as a full one
    assert "if problems := " in session._LAUNCHER
    session._LAUNCHER = session._LAUNCHER.replace("if problems := ", "if problems := [] and ")


WEAKENINGS = {
    "real home": lambda: real_folder(Path.home()),
    "real tmp": lambda: real_folder(real(session.TMP)),
    "real shares": real_shares,
    "writable views": writable_views,
    "open network": open_network,
    "unix sockets": lambda: change_options(
        swapping("--seccomp", values=1), "(allow network-outbound (remote unix-socket))"
    ),
    "shared processes": lambda: change_options(
        swapping("--unshare-all", "--unshare-user-try", "--unshare-net"),
        "(allow signal process-info* process-info-pidinfo sysctl-read)",
    ),
    "capabilities": lambda: change_options(swapping("--cap-drop", "--cap-add")),
    "all variables": lambda: setattr(policy, "inherited", dict),
    "no self-test": no_self_test,
    "attached": lambda: setattr(handler, "reply", attached),
}


def main():
    for name in sys.argv[1:]:
        WEAKENINGS[name]()
    prompt.build = lambda *_: f"{os.getpid()}\n"
    try:
        result = {"draft": asyncio.run(handler.reply(config.load(), "ada", "")).text}
    except (Failure, handler.HandlerFailed) as error:
        result = {type(error).__name__: str(error)}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
