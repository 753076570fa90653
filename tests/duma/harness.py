"""Real Dumas to test against, on a thread or as a process, and the ways to talk to one."""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from rig import forks
from rig.ports import free_port
from rig.process import Process

pytest.importorskip("mcp", reason="needs the duma extra")

from duma.server.running import serving
from duma.settings import Settings

PATIENCE = 120  # Seconds. Only a failing test, or a starved machine, ever uses much of it.
DUMA = str(Path(sys.executable).with_name("duma"))
AS_MODULE = [sys.executable, "-m", "duma"]  # the same, in the form that can be forked
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
PENDING = {"status": "pending"}
WITHDRAWN = {"status": "withdrawn"}
FALLBACK = "user answered with voice input but transcription failed"


def answered(options=(), text=None, transcript=None):
    return {
        "status": "answered",
        "selected_options": list(options),
        "text_response": text,
        "voice_transcript": transcript,
    }


def tool_call(tool, request_id=1, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": request_id,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }


def until(look, what):
    """For things that raise no event of their own, such as the state of an X server."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return found


def environment(home, **extra):
    """Nothing of the developer's own: no key, no display, and an ALSA so empty that PortAudio aborts."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "TMPDIR") if name in os.environ}
    return kept | {"HOME": str(home.parent), "DUMA_HOME": str(home), "ALSA_CONFIG_PATH": os.devnull} | extra


def run_duma(home, *arguments, **env):
    process = Process([*AS_MODULE, *map(str, arguments)], environment(home, **env), may_fork=True, inherit=False)
    process.type("")
    returncode = process.block_until_exit()
    return subprocess.CompletedProcess(arguments, returncode, process.stdout, process.stderr)


class Program:
    """A process whose output can be waited for."""

    def __init__(self, command, env, **options):
        output, both = os.pipe()
        if forks.can_start(command, env):
            with Path(os.devnull).open() as nothing:
                self.process = forks.Fork(command, env, None, [nothing.fileno(), both, both], **options)
        else:
            self.process = subprocess.Popen(command, env=env, stdout=both, stderr=both, text=True, **options)
        os.close(both)
        self.output = ""
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, args=[output], daemon=True)
        self._reader.start()

    def _read(self, output):
        with os.fdopen(output) as lines:
            for line in lines:
                self.output += line
                self._lines.put(line)
        self._lines.put(None)

    def expect(self, pattern):
        """Skips to the next line that matches."""
        try:
            while line := self._lines.get(timeout=PATIENCE):
                if match := re.search(pattern, line):
                    return match
        except queue.Empty:
            pass
        pytest.fail(f"{pattern!r} was never printed:\n{self.output}")

    def wait(self):
        code = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return code

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Duma:
    """Subclasses start and stop it. A restart keeps the port and the data."""

    def __init__(self, home):
        self.home = home
        self.port = free_port()  # A connection could take a port of the kernel's choosing while Duma is down.
        self.http = httpx.Client(trust_env=False, timeout=PATIENCE, verify=False, headers={"Connection": "close"})
        self._sockets = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._sockets.close()
        self.stop()
        self.http.close()

    def restart(self):
        self.stop()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, method, path, **options):
        return self.http.request(method, self.url + path, **options)

    def call(self, tool, **arguments):
        reply = self.request("POST", "/mcp", json=tool_call(tool, **arguments), headers=MCP_HEADERS).json()
        assert not reply["result"].get("isError"), reply
        return reply["result"]["structuredContent"]

    def ask(self, title="Which one?", options=(), *, body="Some context.", agent="agent", urgent=False):
        return self.call(
            "ask_question",
            agent_id=agent,
            question_short_description=title,
            question_body=body,
            proposed_answers=options,
            high_priority=urgent,
        )["question_id"]

    def collect(self, question_id, agent="agent", **options):
        return self.call("get_response", agent_id=agent, question_id=question_id, **options)

    def withdraw(self, question_id, agent="agent", **options):
        return self.call("withdraw_question", agent_id=agent, question_id=question_id, **options)

    def await_answer(self, question_id, agent="agent"):
        return self.collect(question_id, agent, wait_seconds=50)

    def send(self, question_id, options=(), text=None):
        response = {"selected_options": options, "text_response": text}
        return self.request("POST", f"/api/questions/{question_id}/response", json=response)

    def answer(self, question_id, options=(), text=None):
        self.send(question_id, options, text).raise_for_status()

    def question(self, question_id):
        return self.request("GET", f"/api/questions/{question_id}").raise_for_status().json()

    def record(self, question_id, action):
        return self.request("POST", f"/api/questions/{question_id}/recording/{action}")

    def start_recording(self, question_id):
        assert self.try_recording(question_id) is None

    def try_recording(self, question_id):
        """Holds the socket open, as a page does. Gives the reason if the microphone did not open."""
        url = f"ws://127.0.0.1:{self.port}/api/questions/{question_id}/recording"
        socket = self._sockets.enter_context(connect(url, proxy=None))
        return json.loads(socket.recv(PATIENCE))["error"]

    def save_draft(self, question_id, text="", ticked=()):
        edit = {"text": text, "replaces": [self.question(question_id)["draft"]["text"]], "ticked": ticked}
        self.request("PATCH", f"/api/questions/{question_id}/draft", json=edit).raise_for_status()

    @contextmanager
    def events(self):
        """Yields a function that skips to the next event that meets a condition."""
        with connect(f"ws://127.0.0.1:{self.port}/api/events", proxy=None, max_queue=None) as socket:

            def next_event(type, condition=lambda event: True):
                while (event := json.loads(socket.recv(PATIENCE)))["type"] != type or not condition(event):
                    pass
                return event

            yield next_event


class DumaThread(Duma):
    """Starts in a fraction of the time of a process."""

    def __init__(self, home, **settings):
        super().__init__(home)
        self._settings = settings
        self._stack = ExitStack()

    def start(self):
        self.running = self._stack.enter_context(serving(Settings(self.home, self.port, **self._settings), self.home))
        self.port = self.running.port

    def stop(self):
        self._stack.close()

    def waits(self):
        """The calls that are parked on the server. Nothing outside it can see them."""
        return set(self.running.inbox._news._waiters)

    def await_new_wait(self, before):
        until(lambda: self.waits() - before, "the wait to begin")


class DumaProcess(Duma):
    def __init__(self, home, command=("serve",), **env):
        super().__init__(home)
        self._command = command
        self.env = environment(home, **env)

    def start(self):
        program = AS_MODULE if self._command else [DUMA]  # a window takes its class from the script's name
        self.program = Program([*program, *self._command, "--port", str(self.port)], self.env)
        try:
            self.port = int(self.program.expect(r"Duma is at http://127\.0\.0\.1:(\d+)")[1])
        except BaseException:
            self.stop()
            raise

    def stop(self):
        """As `kill -9`."""
        self.program.kill()
