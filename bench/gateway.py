"""What the gateway adds to a model call, and to a real agent's whole reply: scripts/bench gateway

Both sides of each comparison reach the same scripted model over TLS, in a network namespace that has only loopback.
"""

import asyncio
import http.client
import json
import multiprocessing
import os
import random
import socket
import ssl
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Final

import typer

from parley_cli.agents import access, claude
from parley_cli.agents.agent import Place
from parley_cli.gateway import Gateway, Spec
from rig import agents, offline
from rig.authority import Authority
from rig.model import REPLY, Answer, ScriptedModel
from rig.model_apis import Call

TARGETS: Final = {"gateway_first_byte_ms": 15, "gateway_reply_vs_direct": 1.05}

_HOST: Final = "api.anthropic.com"
_KEY: Final = {"ANTHROPIC_API_KEY": "made-up-key-0123456789"}
_PLACEHOLDER: Final = "parley-placeholder-0123456789"
_REQUEST_BYTES: Final = 1_000_000
_COMMAND: Final = claude.AGENT.starter.command
_EVENT: Final = b"data: {}\n\n"


def large_request() -> bytes:
    """A long conversation of tool calls, each with a kilobyte of result. Many blocks cost more than one long text."""
    messages: list[object] = []
    result = 'alias gs="git status"  # a line of a file\n' * 24
    while len(messages) * len(result) < 2 * _REQUEST_BYTES:
        use = {"type": "tool_use", "id": f"toolu_{len(messages)}", "name": "Read", "input": {"file_path": "/zshrc"}}
        answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    each = len(json.dumps(messages)) / len(messages)
    kept = messages[: int(_REQUEST_BYTES / each) + 2]
    return json.dumps({"model": "a-model", "max_tokens": 1, "stream": True, "messages": kept}).encode()


def spec(outside: Mapping[str, str]) -> Spec:
    routes = access.arrange(_COMMAND, _KEY, (), None, Place(placeholder=_PLACEHOLDER)).routes
    return Spec(routes=routes, placeholder=_PLACEHOLDER, max_requests=10_000, outside=outside, seconds=10)


def serve(listener: socket.socket, outside: Mapping[str, str]) -> None:
    """In a process of its own, as the responder is."""

    async def until_ended() -> None:
        async with Gateway(spec(outside)) as gateway:
            await gateway.serve(listener)
            await asyncio.Event().wait()

    asyncio.run(until_ended())


def medians(runs: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The order changes with each round, and a first round warms the caches."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    order = random.Random(0)
    for _ in range(1 + rounds):
        for name in order.sample(list(runs), len(runs)):
            times[name].append(runs[name]())
    return {name: statistics.median(taken[1:]) * 1e3 for name, taken in times.items()}


def first_bytes(model: ScriptedModel, outside: Mapping[str, str], rounds: int) -> dict[str, float]:
    body, trust = large_request(), ssl.create_default_context(cafile=outside["SSL_CERT_FILE"])
    listener = socket.create_server(("127.0.0.1", 0))

    def first_byte(*, direct: bool) -> float:
        started = time.perf_counter()
        if direct:
            connection: http.client.HTTPConnection = http.client.HTTPSConnection("127.0.0.1", model.port, context=trust)
            connection.set_tunnel(_HOST)
        else:
            connection = http.client.HTTPConnection(*listener.getsockname())
        connection.request("POST", f"{'' if direct else '/anthropic'}/v1/messages", body, {"x-api-key": _PLACEHOLDER})
        with connection.getresponse() as response:
            first, taken = response.read(1), time.perf_counter() - started
            if first + response.read() != _EVENT or len(model.requests.pop().body) < 0.95 * _REQUEST_BYTES:
                sys.exit("The request did not get through whole, so nothing was measured.")
        connection.close()
        return taken

    model.routes["/v1/messages"] = lambda _: Answer(200, [_EVENT], {"content-type": "text/event-stream"})
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(listener, outside))
    process.start()
    try:
        return medians(
            {"direct": partial(first_byte, direct=True), "gateway": partial(first_byte, direct=False)}, rounds
        )
    finally:
        process.kill()
        listener.close()
        model.routes.clear()


def whole_replies(model: ScriptedModel, outside: Mapping[str, str], program: Path, rounds: int) -> dict[str, float]:
    """claude is the quickest agent, and the model takes no time, so the gateway's share is as large as it can be."""
    (shared := Path.home() / "dotfiles").mkdir()
    (shared / "zshrc").write_text("export EDITOR=nvim\n")
    model.script = [Call("Read", {"file_path": str(shared / "zshrc")})] * 2
    common = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}"}
    common["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    async def ask(variables: Mapping[str, str]) -> None:
        agent = await asyncio.create_subprocess_shell(
            _COMMAND, cwd=shared, env={**common, **variables}, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if (await agent.communicate(b"Which editor?"))[0].decode().strip() != REPLY or "nvim" not in model.results[0]:
            sys.exit("claude did not answer from the file, so nothing was measured.")

    async def reply(*, direct: bool) -> float:
        started = time.perf_counter()
        if direct:
            await ask({**_KEY, **outside})
        else:
            listener = socket.create_server(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/anthropic"
            async with Gateway(spec(outside)) as gateway:
                await gateway.serve(listener)
                await ask({"ANTHROPIC_API_KEY": _PLACEHOLDER, "ANTHROPIC_BASE_URL": url})
        return time.perf_counter() - started

    runs = {"direct": lambda: asyncio.run(reply(direct=True)), "gateway": lambda: asyncio.run(reply(direct=False))}
    return medians(runs, rounds)


def measure(program: Path, *, quick: bool) -> dict[str, float]:
    authority = Authority(Path.home() / "authority")
    with ScriptedModel(tls=authority.server_context([_HOST])) as model:
        outside = {"HTTPS_PROXY": model.url, **authority.variables}
        first = first_bytes(model, outside, 3 if quick else 100)
        whole = whole_replies(model, outside, program, 1 if quick else 25)
    return {
        "gateway_first_byte_ms": first["gateway"] - first["direct"],
        "gateway_reply_vs_direct": whole["gateway"] / whole["direct"],
        **{f"first_byte_{name}_ms": taken for name, taken in first.items()},
        **{f"reply_{name}_ms": taken for name, taken in whole.items()},
        "load": os.getloadavg()[0],
    }


def main(
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="A few rounds, to check the method.")] = False,
) -> None:
    """Times a model call, and claude's whole reply, through the gateway and direct."""
    if problem := None if offline.inside() else offline.obstacle():
        sys.exit(f"This benchmark {problem}.")
    if not (program := agents.program("claude")):
        sys.exit(f"This benchmark needs the real agents: run {agents.INSTALL_COMMAND}.")
    if not offline.inside():
        with offline.isolated([sys.executable, "-m", "bench.gateway", *sys.argv[1:]]) as command:
            sys.exit(subprocess.call(command))
    figures = {name: round(value, 3) for name, value in measure(program, quick=quick).items()}
    if as_json:
        return print(json.dumps(figures))
    for name, value in figures.items():
        verdict = f"  {'within' if value <= TARGETS[name] else 'over'} {TARGETS[name]}" if name in TARGETS else ""
        print(f"{name:26} {value:9.2f}{verdict}")
    return None


if __name__ == "__main__":
    typer.run(main)
