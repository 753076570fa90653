"""The `duma` command, as a user runs it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import textwrap

import psutil
import pytest

from duma.errors import Unavailable
from duma.server.running import serving
from duma.settings import Settings
from tests import needs
from tests.duma.harness import DUMA, DumaProcess, Program, answered, environment, run_duma, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, which can be without a display")


def complaint(result):
    assert result.returncode == 1 and "Traceback" not in result.stderr
    return result.stderr


def test_a_taken_port_is_an_error(home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with (
            pytest.raises(Unavailable, match=f"port {port}: another program is using it"),
            serving(Settings(home, port), home),
        ):
            pass


def test_a_second_start_calls_for_the_first_ones_window(duma):
    with duma.events() as next_event:
        second = run_duma(duma.home, "--port", 0)
        assert next_event("focus") == {"type": "focus", "question_id": None}
    assert (second.returncode, second.stdout) == (0, f"Duma is already running at {duma.url}\n")
    assert duma.url in complaint(run_duma(duma.home, "serve", "--port", 0))


@linux_only
def test_with_no_display_or_microphone_it_says_so_and_serves(home):
    with DumaProcess(home, command=()) as duma:
        duma.program.expect("no window")
        duma.program.expect(f"Answer in a browser instead, at {duma.url}")
        id = duma.ask()
        assert "type your answer" in duma.try_recording(id)
        duma.answer(id, text="typed")
        assert duma.collect(id) == answered(text="typed")
        duma.program.process.send_signal(signal.SIGINT)
        assert duma.program.wait() == 0
        assert "Traceback" not in duma.program.output


def test_a_second_sigterm_does_not_cut_the_clean_up_short(home):
    with DumaProcess(home) as duma, socket.create_connection(("127.0.0.1", duma.port)) as unfinished:
        headers = f"Host: 127.0.0.1:{duma.port}\r\nContent-Type: application/json\r\nContent-Length: 9"
        unfinished.sendall(f"PUT /api/language HTTP/1.1\r\n{headers}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100" in unfinished.recv(100)  # Duma now waits for this request before it stops.

        def has_stopped_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", duma.port))

        duma.program.process.send_signal(signal.SIGTERM)
        until(has_stopped_listening, "the clean-up to begin")
        duma.program.process.send_signal(signal.SIGTERM)
        unfinished.sendall(b"{}       ")
        assert duma.program.wait() == 0
        assert "Traceback" not in duma.program.output


@needs.linux_only("sending a signal to one thread")
def test_a_signal_that_lands_on_another_thread_still_ends_it(home):
    with DumaProcess(home) as duma:
        duma.ask()
        process = psutil.Process(duma.program.process.pid)
        until(lambda: process.status() == psutil.STATUS_SLEEPING, "the main thread to sleep")
        os.kill(next(thread.id for thread in process.threads() if thread.id != process.pid), signal.SIGTERM)
        assert duma.program.wait() == 0
        assert "Traceback" not in duma.program.output


def test_wait_rides_out_a_restart_and_prints_only_its_own_agents_answer(duma):
    id, other = duma.ask("Ship it?", ["yes"]), duma.ask(agent="other")
    with Program([DUMA, "wait", "agent"], environment(duma.home, DUMA_PORT=str(duma.port))) as wait:
        wait.expect("Waiting")
        duma.stop()
        wait.expect("gone away")
        duma.start()
        duma.answer(other, text="not yours")
        duma.answer(id, ["yes"], "\x1b[2J\x9b árvíz")
        printed = wait.expect(r"\{.*")[0]
        assert wait.wait() == 0
    assert printed.isprintable()
    assert json.loads(printed) == {"question_id": id, "short_description": "Ship it?"} | answered(
        ["yes"], "\x1b[2J\x9b árvíz"
    )
    assert [duma.question(each)["status"] for each in (id, other)] == ["retrieved", "answered"]


def test_wait_prints_utf_8_whatever_the_locale_and_can_leave_the_answer_uncollected(duma):
    duma.answer(id := duma.ask(), text="árvíztűrő 词语")
    result = run_duma(
        duma.home, "wait", "agent", "--no-mark-retrieved", "--port", duma.port, PYTHONIOENCODING="latin-1"
    )
    assert json.loads(result.stdout)["text_response"] == "árvíztűrő 词语"
    assert duma.question(id)["status"] == "answered"


def test_wait_fails_at_once_without_duma(duma, service):
    assert "is not Duma" in complaint(run_duma(duma.home, "wait", "agent", "--port", service.server_port))
    duma.stop()
    assert "not running" in complaint(run_duma(duma.home, "wait", "agent", "--port", duma.port))


def test_wait_names_an_id_that_is_not_text(duma):
    result = run_duma(duma.home, "wait", "agent", "--question", "\udcff", "--port", duma.port)
    assert "question_id is not valid Unicode" in complaint(result)


def test_connect_prints_settings_for_the_configured_port(home):
    home.mkdir()
    (home / "config.json").write_text('{"DUMA_PORT": 4321}')
    text = run_duma(home, "connect").stdout
    assert f"claude mcp add --scope user duma -- {DUMA} stdio --port 4321\n" in text
    assert f"codex mcp add duma -- {DUMA} stdio --port 4321\n" in text
    assert "http://127.0.0.1:4321/mcp" in text
    claude, cursor, desktop = map(json.loads, re.findall(r"(?ms)^    \{.*?^    \}", text))
    assert claude["hooks"]["PostToolUse"][0]["hooks"][0]["command"] == f"{DUMA} hook --port 4321"
    assert cursor == desktop == {"mcpServers": {"duma": {"command": DUMA, "args": ["stdio", "--port", "4321"]}}}

    (home / "config.json").write_text('{"DUMA_PORT": 4321')
    assert "config.json is not valid JSON at line 1" in complaint(run_duma(home, "connect"))


def test_without_the_extra_it_says_what_to_install():
    script = textwrap.dedent("""
        import sys
        sys.modules["mcp"] = None
        from duma.main import main
        main()
    """)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[duma]'" in complaint(result)


@linux_only
def test_the_demos_agents_print_their_answers_and_leave_nothing_behind(home, tmp_path):
    with DumaProcess(home, command=["demo"], TMPDIR=str(tmp_path)) as demo:
        for _ in range(3):
            demo.program.expect(" asked: ")
        assert list(tmp_path.glob("duma-demo-*/duma.db"))
        for number in range(4):
            question = demo.request("GET", "/api/questions").json()["questions"][0]
            demo.answer(question["id"], text=f"answer {number}")
            collected = demo.program.expect(f"{question['agent_id']} collected: (.*)")[1]
            assert json.loads(collected) == answered(text=f"answer {number}")
            if number == 0:
                demo.program.expect(" asked: ")
        demo.program.expect("Every sample agent has its answer")
        assert demo.program.terminate() == 0
    assert not list(tmp_path.glob("duma-demo-*")) and not home.exists()
