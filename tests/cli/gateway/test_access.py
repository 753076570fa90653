"""What the gateway is given and what the handler is given, for each kind of config."""

import json

import pytest

from parley_cli import agents
from parley_cli.agents import access, options
from parley_cli.agents.agent import Place
from parley_cli.agents.logins import Unservable
from parley_cli.agents.replies import Output
from parley_cli.base.hosts import Host
from tests.cli.gateway.harness import KEY, PLACEHOLDER

GATEWAY = Place().gateway


def arrange(command, env=None, hosts=(), login=None):
    return access.arrange(command, env or {}, list(map(Host.parse, hosts)), login, Place(placeholder=PLACEHOLDER))


@pytest.mark.parametrize("command", ["./mine", *(agent.starter.command for agent in agents.KNOWN)], ids=lambda c: c[:9])
def test_no_handler_is_given_a_providers_key(command):
    names = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"]
    env = {name: f" {KEY}{name}\n" for name in [*names, "GEMINI_API_KEY", "GOOGLE_API_KEY"]}
    env |= {"SETTINGS": f'{{"key": "{KEY}OPENAI_API_KEY"}}', "ANTHROPIC_CUSTOM_HEADERS": f"X-Team-Key: {KEY}"}
    arranged = arrange(command, {**env, "OTHER_TOKEN": "as-its-owner-asked"})
    assert KEY not in repr(arranged)
    assert arranged.env["OTHER_TOKEN"] == "as-its-owner-asked"
    openai = "CODEX_API_KEY" if "codex" in command else "OPENAI_API_KEY"
    assert {route.key for route in arranged.routes if route.key} == {
        KEY + name for name in ("ANTHROPIC_AUTH_TOKEN", openai, "GEMINI_API_KEY")
    }
    assert arranged.routes[0].headers == {"x-team-key": KEY}


@pytest.mark.parametrize(("variable", "its_agent"), [("CLAUDE_CODE_OAUTH_TOKEN", "claude"), ("CODEX_API_KEY", "codex")])
def test_one_agents_key_or_login_never_serves_another(variable, its_agent):
    """A command that Parley does not know may be a script that runs that agent."""
    env = {variable: KEY, "OPENAI_BASE_URL": "https://another-provider.example"}
    arranged = {name: arrange(name, env) for name in ("./mine", *(agent.name for agent in agents.KNOWN))}
    served = {name for name, each in arranged.items() if any(route.key == KEY for route in each.routes)}
    assert served == {"./mine", its_agent}
    assert KEY not in repr(arranged)


def test_a_command_may_pass_a_placeholder_on_or_set_a_word_that_is_no_secret():
    command = 'OPENAI_API_KEY="$ANTHROPIC_API_KEY" GEMINI_API_KEY=ollama ./mine'
    assert arrange(command, {"ANTHROPIC_API_KEY": KEY}).command == command


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_a_base_url_is_the_upstream_and_keeps_its_form(ending):
    arranged = arrange("./mine", {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"https://model.example/a{ending}"})
    assert arranged.routes[0].upstream == "https://model.example/a"
    assert arranged.variables["ANTHROPIC_BASE_URL"] == f"{GATEWAY}/anthropic{ending.rstrip('/')}"


def test_hosts_cannot_open_another_way_to_a_provider_or_a_local_model():
    hosts = ["API.anthropic.com.", "chatgpt.com:8443", "localhost:1234", "localhost:11434", "box.example:11434"]
    hosts += ["wiki.example"]
    arranged = arrange("./mine", {"OPENAI_BASE_URL": "http://127.0.0.1:1234/v1"}, hosts)
    assert arranged.hosts == (Host("wiki.example", 443),)
    assert [str(route.host) for route in arranged.routes if route.by_own_name] == hosts[3:5]


@pytest.mark.parametrize(
    ("given", "upstream"),
    [
        *((given, "http://127.0.0.1:11434") for given in ("", "0.0.0.0", ":11434", "127.0.0.1")),
        ("[::1]", "http://[::1]:11434"),
        ("box.example:8000", "http://box.example:8000"),
        ("https://box.example/", "https://box.example"),
    ],
)
def test_ollamas_server_is_found_as_ollama_finds_it(given, upstream):
    arranged = arrange("ollama run a", {"OLLAMA_HOST": given})
    assert arranged.routes[0].upstream == upstream
    assert arranged.variables["OLLAMA_HOST"] == f"{GATEWAY}/{PLACEHOLDER}"


@pytest.mark.parametrize(
    ("command", "env", "login", "words"),
    [
        ("./mine", {"OPENAI_API_KEY": "a\nb"}, None, "OPENAI_API_KEY holds a line break"),
        ("./mine", {"OPENAI_API_KEY": "“key”"}, None, "not ASCII"),
        ("./mine", {"OPENAI_BASE_URL": "model.example"}, None, "must be an address"),
        ("./mine", {"OPENAI_BASE_URL": f"https://me:{KEY}@model.example"}, None, "no login"),
        ("ANTHROPIC_API_KEY='sk-made-up-0123' claude -p", {}, None, "Take it out of `command`"),
        (f"llm --key {KEY}", {"OPENAI_API_KEY": KEY}, None, "Take it out of `command`"),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_API_KEY": KEY}, None, "Vertex"),
        ("opencode run", {}, {"github-copilot": {"type": "oauth", "refresh": KEY}}, "another provider"),
        ("codex exec", {}, {"agent_identity": KEY}, "this kind of codex login"),
        *((name, {}, [KEY], "damaged") for name in ("codex exec", "gemini", "opencode run", "llm")),
        ("codex exec", {}, {"tokens": {"access_token": 1}}, "damaged"),
        ("gemini", {}, {"refresh_token": KEY, "expiry_date": "soon"}, "damaged"),
    ],
)
def test_what_cannot_be_served_is_refused_with_the_way_forward(tmp_path, command, env, login, words):
    (file := tmp_path / "login").write_text(json.dumps(login))
    with pytest.raises(Unservable, match=words) as refused:
        arrange(command, env, login=file if login else None)
    assert KEY not in str(refused.value)


@pytest.mark.parametrize(
    ("command", "expected", "at_end"),
    [
        ("a run", "a run -x", True),
        ("timeout 9 /opt/a 'b; c'  # a's note\n", "timeout 9 /opt/a 'b; c'  -x # a's note\n", True),
        ("a probe; a run \\\n -q\n", "a probe; a run \\\n -q -x\n", True),
        ("sh -c 'a run'", "sh -c 'a run -x'", True),
        ("a run 2>&1 | fold", "a run 2>&1 -x | fold", False),
        ("reply=$(a run); echo $reply", "reply=$(a run -x); echo $reply", False),
    ],
)
def test_options_go_to_the_agent_wherever_it_is(command, expected, at_end):
    assert options.added("a", command, ["-x"]).split() == expected.split()
    assert bool(options.added("a", command, ["-x"], only_at_end=True)) == at_end


def test_an_owners_own_format_is_left_alone():
    events = agents.run_by("gemini").events
    assert [events.turned_on("gemini", f"gemini {own}") for own in ("-o json", "--output-format=text")] == [None] * 2


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_only_the_final_reply_is_kept(size):
    said = [{"type": "message", "role": "assistant", "content": text} for text in ("Let me look.", "Né", "ovim")]
    lines = [{"type": "message", "role": "user", "content": "?"}, said[0], {"type": "tool_use"}, *said[1:]]
    output = "\n".join(["From my agent:", *(json.dumps(line, ensure_ascii=False) for line in lines)]).encode()
    reply = Output(agents.run_by("gemini").events)
    for start in range(0, len(output), size):
        reply.feed(output[start : start + size])
    assert reply.finish().decode() == "From my agent:\nNéovim"
