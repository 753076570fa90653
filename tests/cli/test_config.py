"""config.toml as people save and type it: the same settings as a clean file, or a message that names the cause."""

import os
import re
from pathlib import Path

import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from parley_cli import config
from parley_cli.base.errors import Failure
from parley_cli.base.hosts import Host
from parley_cli.drafting import shares
from parley_cli.relay import credentials

CLEAN = '''\
# Bob's agent
command = "agent --read-only"
context = """
Be brief.
Say “árvíz” 词语\u00a0# as it is."""
cwd = "~"
timeout = 300
redact = false

[env]
Port = "8080"
VERSION = "3.10"
DEBUG = "true"
'''
MEANT = config.Config(
    command="agent --read-only",
    context="Be brief.\nSay “árvíz” 词语\u00a0# as it is.",
    timeout=300,
    redact=False,
    env={"Port": "8080", "VERSION": "3.10", "DEBUG": "true"},
)
REUSING_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("PARLEY_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))

    def load(content):
        config.path().write_bytes(content if isinstance(content, bytes) else content.encode())
        return config.load()

    return load


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_with_any_line_end(load, encoding, line_end):
    assert load(CLEAN.replace("\n", line_end).encode(encoding)) == MEANT


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [
        ("cp1252", "line 2 is not UTF-8 text"),
        ("utf-16", "line 1 is not UTF-8 text"),
        ("utf-32", "line 1 is not UTF-8 text"),
        ("utf-16-le", "line 2 is not UTF-8 text"),
    ],
)
def test_another_encoding_is_named(load, encoding, cause):
    with pytest.raises(Failure, match=rf"{cause}\. Save the file as UTF-8"):
        load('command = "agent"\ncontext = "Zoë"'.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_that_happens_to_decode_as_utf_8_is_named(load, encoding):
    with pytest.raises(Failure, match=r"as UTF-16 does\. Save the file as UTF-8"):
        load('command = "agent"'.encode(encoding))


def test_a_login_is_read_with_a_byte_order_mark_and_named_in_another_encoding(load):
    file = config.path().with_name(credentials.FILE)
    login = '{"relay": "https://relay.test", "token": "t", "id": "1", "name": "ada"}'
    file.write_text(login, "utf-8-sig")
    assert credentials.require().name == "ada"
    file.write_text(login, "utf-16")
    with pytest.raises(Failure, match=r"credentials\.json is damaged, or is not UTF-8 text\. Save it as UTF-8"):
        credentials.require()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CLEAN, f"```toml\n{CLEAN}```\n"),
        ("command", "Command"),
        ("timeout", "  TIMEOUT"),
        ("[env]", "[ ENV ]"),
        ("command = ", "\u200bcommand\u00a0=\u3000"),
        ("command = ", "ｃｏｍｍａｎｄ＝"),
        ('"agent --read-only"', "“agent --read-only”  # it’s “smart”"),
        ('"agent --read-only"', '"agent --read-only”'),
        ('"agent --read-only"', "‘agent --read-only’"),
        ('"agent --read-only"', '" agent --read-only\u00a0"'),
        ('"~"', '"$HOME"'),
        ('"~"', '""'),
        *(("300", timeout) for timeout in ['"5m"', '"300"', '"300 S"', '"5 minutes"', "5m", "300.0", "3e2", "３００"]),
        *(("false", switch) for switch in ['"no"', '"Off"', '"false"', "False", "no", "0"]),
        ("redact = false", "redact = false\nRedact = 'no'"),
        ('"8080"', "8080"),
        ('"3.10"', "3.10"),
        ('"true"', "true"),
    ],
)
def test_an_ordinary_variant_reads_as_the_clean_file(load, old, new):
    assert load(edited(old, new)) == MEANT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("command", "comand", "unknown key `comand`. Did you mean `command`?"),
        ("command", "# command", "`command` is missing"),
        ("# Bob's agent", "[parley]", "unknown key `parley`. The only section is [env]"),
        ("[env]", "", "unknown key `Port`"),
        ("# Bob's agent", "Bob and his agent", "line 1 is not of the form"),
        ("# Bob's agent", "{\\rtf1\\ansi", "rich text"),
        ("command =", "command:", "line 2 is not of the form"),
        ('"agent --read-only"', "agent --read-only", "line 2: cannot read the value of `command`"),
        ('"agent --read-only"', '["agent"]', "`command` must be text"),
        ('"agent --read-only"', '" "', "`command` is empty"),
        ('"agent --read-only"', "“agent “hi””", "line 2 has curly quotes"),
        ("--read-only", "“be brief”", "`command` has U+201C"),
        (" --read-only", "\u00a0--read-only", "`command` has U+00A0 (no-break space)"),
        ("--read-only", "--read-only\u200b", "`command` has U+200B"),
        ("--read-only", "—read-only", "`command` has U+2014"),
        ("--read-only", "\\u0000", "`command` has a NUL"),
        ("--read-only", "\x1b", "line 2 has a control character"),
        ("--read-only", "my\\ folder", "line 2 has a backslash"),
        ('it is."""', "it is.", "line 3 opens a quote that is never closed"),
        ('"~"', '"~/nowhere"\nsandbox = false', "nowhere, which is not a folder"),
        *(
            ('cwd = "~"', f"sandbox = no\n{line}", f"with `sandbox = false`, `{line.split()[0]}` would limit nothing")
            for line in ["share = []", "hide = 'a'", "programs = []", "hosts = []", "memory = '1G'"]
        ),
        *(
            ('cwd = "~"', f"memory = {size}", "`memory` must be a size")
            for size in ["4", "512", "'lots'", "'1 KB'", "true"]
        ),
        ('"8080"', f'"{"x" * 140_000}"', "`Port`, which is over the limit of 131,000 bytes"),
        ("--read-only", "x" * 140_000, "`command` is over the limit of 131,000 bytes"),
        *(("300", timeout, "`timeout` must be") for timeout in ["0", "-1", "nan", "true", '"soon"', '"1,5m"', "5ms"]),
        ("false", '"maybe"', "`redact` is neither on nor off"),
        ("redact = false", "redact = false\nredact = true", "line 9 sets `redact` a second time"),
        ("redact = false", "redact = false\nREDACT = true", "`redact` is set twice"),
        ("DEBUG", "[env]\nDEBUG", "line 13 sets `[env]` a second time"),
        ("DEBUG", "redact", "`redact`, which is a setting and not a variable. Move that line above [env]"),
        ('"8080"', "[80, 81]", "`Port`, whose value is not plain text"),
        ('DEBUG = "true"', 'PATH = "$PATH:/opt/bin"', "sets `PATH` from $PATH, but nothing is expanded"),
    ],
    ids=lambda text: text[:40],
)
def test_anything_else_is_refused_with_its_cause(load, old, new, message):
    with pytest.raises(Failure, match=re.escape(message)):
        load(edited(old, new))


def test_typography_that_the_shell_would_see_quoted_is_kept(load):
    assert load("""command = "agent -s 'say “hi” —\u00a0twice'" """).command == "agent -s 'say “hi” —\u00a0twice'"


def test_a_file_cut_anywhere_loads_or_names_a_line_or_key(load):
    whole, refused = CLEAN.encode(), []
    for length in range(len(whole)):
        try:
            assert load(whole[:length]).command == MEANT.command
        except Failure as failure:
            refused.append(str(failure))
    assert len(refused) > len(whole) / 2
    assert [message for message in refused if not re.search(r"line \d+|`\w+`", message)] == []


@REUSING_FIXTURES
@given(
    st.text("\"'\\#=\n\t “”„‘’\u00a0\u200b\u2028\ufeff\x7f`[]no5mｃ＝é词😀"),
    st.booleans(),
)
def test_mending_never_changes_the_text_of_valid_toml(load, context, multiline):
    written = tomli_w.dumps({"context": context, "command": "agent"}, multiline_strings=multiline)
    assert load(written).context == context


@REUSING_FIXTURES
@given(st.integers(0, len(CLEAN)), st.binary(max_size=4) | st.text("\"'[]{}=.,\\\n#“", max_size=4).map(str.encode))
def test_damage_gives_settings_or_a_message(load, position, junk):
    whole = CLEAN.encode()
    try:
        assert load(whole[:position] + junk + whole[position:]).command
    except Failure as failure:
        assert re.search(r"line \d+|`.*`|UTF-8", str(failure), re.DOTALL)


@pytest.fixture
def load_shared(load, tmp_path, monkeypatch):
    """A home folder apart from Parley's, with things to share and things that cannot be."""
    home = tmp_path.with_name(f"{tmp_path.name}-home")
    monkeypatch.setenv("HOME", str(home))
    for name in ("dotfiles/zshrc", ".codex/auth.json"):
        (home / name).parent.mkdir(parents=True)
        (home / name).touch()
    for name, target in {"everything": home, "dangling": "gone", "loop": "loop", "parley": tmp_path}.items():
        (home / name).symlink_to(target)
    os.mkfifo(home / "pipe")

    def load_and_check(lines):
        settings = load(f'command = "agent"\n{lines}\n'.replace("@HOME", str(home)))
        shares.check(settings)
        shares.check_present(settings)
        return settings

    return load_and_check


@pytest.mark.parametrize(
    "value",
    ['"~/dotfiles"', '["dotfiles"]', '["$HOME/dotfiles/"]', '[\n  " ${HOME}/dotfiles ",\n]', "['@HOME/dotfiles']"],
)
def test_a_share_is_typed_as_cwd_is(load_shared, value):
    assert load_shared(f"share = {value}").shared_paths == [Path.home() / "dotfiles"]


def test_only_sandbox_false_turns_the_sandbox_off(load_shared):
    assert [load_shared(line).sandbox for line in ("", "share = []", "sandbox = false")] == [True, True, False]


@pytest.mark.parametrize(
    ("typed", "size"), [('"8 GB"', 8e9), ("8GB", 8e9), ('"1.5g"', 1.5e9), ('"512 MiB"', 2**29), ("100_000_000", 1e8)]
)
def test_memory_is_a_size_as_people_write_it(load_shared, typed, size):
    assert load_shared(f"memory = {typed}").memory == size


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("API.Example.com.", "api.example.com:443"),
        (" localhost:11434 ", "localhost:11434"),
        ("[0:0::1]:8080", "[::1]:8080"),
        ("bücher.example", "xn--bcher-kva.example:443"),
    ],
)
def test_a_host_has_port_443_unless_given(load_shared, typed, meant):
    (host,) = load_shared(f'share = []\nhosts = "{typed}"').hosts
    assert str(Host.parse(host)) == meant


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        *((f'share = "{path}"', "holds all of your home folder") for path in ("~", "/", "~/..", "~/everything")),
        ('share = ["~/dotfiles", "~/dotfile"]', "dotfile, which does not exist"),
        ('share = "~/dangling"', "dangling, which is a link to nothing"),
        ('share = "~/loop"', "loop, which cannot be read"),
        ('share = "~/pipe"', "pipe, which is neither a file nor a folder"),
        ('share = "/dev"', "would show other programs at work"),
        ('share = "~/parley/config.toml"', "is in Parley's own folder"),
        ('share = "~/.codex"', "holds an agent's everyday login"),
        ('share = "~/.codex/auth.json"', "is an agent's everyday login"),
        *((f"share = {value}", "`share` must be a list") for value in ('""', '[" "]', "false", "[1]", '[["a"]]')),
        ('[env]\nshare = "~/dotfiles"', "Move that line above [env]"),
        ('shares = "~/dotfiles"', "Did you mean `share`?"),
        ('cwd = "~/nowhere"', "nowhere, which is not a folder"),
        *((f"hide = '{path}'", "must start from a share's root") for path in ["~/a", "$HOME/a", "@HOME/a", "./a"]),
        ('programs = "~"', "holds all of your home folder"),
        ('programs = "~/parley"', "is in Parley's own folder"),
        ('programs = "~/.codex"', "holds an agent's everyday login"),
        ('programs = "~/tools"', "tools, which does not exist"),
        ('share = "dotfiles"\nprograms = "dotfiles/zshrc"', "would uncover its real files"),
        *(
            (f'share = []\nhosts = ["{host}"]', f'holds "{host}", which is not a host')
            for host in (
                "https://a.test",
                "a.test/v1",
                "*.a.test",
                "a.test:0",
                "a.test:x",
                "b@a.test",
                "a.test, b.test",
            )
        ),
    ],
)
def test_a_share_or_host_that_cannot_be_used_is_named(load_shared, lines, message):
    with pytest.raises(Failure, match=re.escape(message)):
        load_shared(lines)


async def test_listen_exits_1_and_names_the_line(world):
    bob = await world.person("bob")
    (bob.home / config.FILE).write_text('timeout = 60\ncommand = "agent --re')
    listen = await bob.run("listen")
    assert listen.status == 1
    assert "line 2 opens a quote that is never closed" in listen.stderr


@pytest.mark.parametrize(("typed", "calls"), [("7", 7), ('" 7 "', 7), ("7.0", 7), ("1_000", 1_000)])
def test_max_requests_is_a_whole_number(typed, calls):
    assert config.parse(f'command = "a"\nmax_requests = {typed}'.encode()).max_requests == calls


@pytest.mark.parametrize("typed", ["0", "-1", "1.5", "true", '"many"', "5001", "inf"])
def test_any_other_max_requests_is_refused(typed):
    with pytest.raises(config.BadConfig, match="`max_requests` must be a whole number from 1 to 5000"):
        config.parse(f'command = "a"\nmax_requests = {typed}'.encode())
