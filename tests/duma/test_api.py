"""The REST API, and the guard in front of every route."""

import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from duma.questions import Response, compose_answer
from tests.duma.harness import MCP_HEADERS, PENDING, DumaThread, answered, tool_call
from tests.duma.sound import KEY


def test_what_a_response_may_hold(duma):
    for options, text, expected in [
        (["b", "a"], None, answered(["a", "b"])),
        (["a", "b", "a"], " \n\t", answered(["a", "b", "a"])),
        (["b", "b"], "", answered(["b"])),
        (None, "  kept\r\nas \0 typed ", answered(text="  kept\r\nas \0 typed ")),
        ([], "🙂" * 200_000, answered(text="🙂" * 200_000)),
    ]:
        duma.answer(id := duma.ask(options=["a", "b", "a"]), options, text)
        assert duma.collect(id) == expected


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans())), st.randoms())
def test_any_ticks_come_back_whole_and_in_the_order_offered(boxes, random):
    offered = [label for label, _ in boxes]
    selected = [label for label, ticked in boxes if ticked]
    random.shuffle(selected)
    returned = compose_answer(offered, Response(selected, "text"), None, 0).selected_options
    assert sorted(returned) == sorted(selected)
    remaining = iter(offered)
    assert all(label in remaining for label in returned)


def test_a_refused_response_says_why_and_changes_nothing(duma):
    id = duma.ask(options=["a"])
    duma.save_draft(id, "draft", [0])
    for request, complaint in [
        ({"json": {}}, "empty"),
        ({"json": {"selected_options": [], "text_response": " "}}, "empty"),
        ({"json": {"selected_options": ["a", "z"]}}, "'z' was never offered"),
        ({"json": {"text_response": "x" * 200_001}}, "the limit is 200,000"),
        ({"json": {"text_response": "x" * 2**22}}, "over the limit"),
        ({"json": {"selected_options": "a"}}, "selected_options"),
        ({"json": {"text_response": 5}}, "text_response"),
        ({"json": []}, "not valid"),
        ({"content": b""}, "not valid"),
        ({"content": b'{"text_response": "\xff"}'}, "not valid"),
        ({"content": rb'{"text_response": "\ud83d"}'}, "not valid"),
        ({"content": b'{"x":' + b"[" * 100_000}, "not valid"),
    ]:
        response = duma.request("POST", f"/api/questions/{id}/response", **request)
        assert response.status_code == 422
        assert complaint in response.json()["error"]
    assert duma.collect(id) == PENDING
    assert duma.question(id)["draft"] == {"text": "draft", "ticked": [0]}


def test_of_many_sends_at_once_exactly_one_wins(duma):
    id = duma.ask()
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda number: duma.send(id, text=str(number)).status_code, range(8)))
    assert sorted(statuses) == [204] + [409] * 7
    assert duma.collect(id) == answered(text=str(statuses.index(204)))
    assert duma.request("GET", "/api/questions").json()["unanswered"] == 0


def test_each_action_needs_a_question_in_the_right_state(duma):
    pending, done = duma.ask(), duma.ask()
    duma.answer(done, text="yes")
    for method, action in [
        ("POST", "response"),
        ("PATCH", "draft"),
        ("GET", "draft"),
        ("DELETE", "recording"),
    ]:
        for id, status in [(done, 409), ("0" * 32, 404), ("..%5Cduma.db", 404)]:
            assert duma.request(method, f"/api/questions/{id}/{action}", json={}).status_code == status
    assert "already been answered" in duma.try_recording(done) and "no question" in duma.try_recording("0" * 32)
    duma.request("POST", f"/api/questions/{pending}/retrieved")
    assert duma.question(pending)["status"] == "pending"
    assert duma.request("POST", "/api/questions", json={}).status_code == 405
    assert duma.request("GET", "/api/questions?limit=100000").status_code == 422
    assert duma.request("GET", "/static/%2e%2e/settings.py").status_code == 404


def test_pages_and_positions_follow_the_order_of_the_list(duma):
    ids = [duma.ask(urgent=number % 3 == 0) for number in range(9)]
    for number in 0, 1, 3, 4:
        duma.answer(ids[number], text="yes")
    for number in 0, 4:
        duma.collect(ids[number])
    expected = [ids[number] for number in (6, 8, 7, 5, 2, 3, 1, 4, 0)]

    pages = [duma.request("GET", f"/api/questions?offset={offset}&limit=4").json() for offset in (0, 4, 8)]
    assert [question["id"] for page in pages for question in page["questions"]] == expected
    assert (pages[0]["total"], pages[0]["unanswered"], pages[0]["newest_unanswered"]) == (9, 5, ids[8])
    assert [duma.question(id)["position"] for id in expected] == list(range(9))


def test_a_broken_database_fails_the_health_check_and_is_explained(duma):
    assert duma.request("GET", "/healthz").json() == {"status": "ok", "questions": 0}
    with closing(sqlite3.connect(duma.home / "duma.db")) as db:
        db.execute("ALTER TABLE questions RENAME TO lost")
    response = duma.request("GET", "/healthz")
    assert response.status_code == 503 and "duma.db" in response.json()["error"]
    call = tool_call("list_all_my_questions", agent_id="agent")
    result = duma.request("POST", "/mcp", json=call, headers=MCP_HEADERS).json()["result"]
    assert result["isError"] and "duma.db" in result["content"][0]["text"]


def test_host_and_origin_are_checked_on_every_route(duma):
    own = f"127.0.0.1:{duma.port}"
    call = tool_call("list_all_my_questions", agent_id="agent")
    for host, origin, status in [
        (own, None, 200),
        (own, f"http://{own}", 200),
        ("localhost:8080", "http://localhost:8080", 200),
        ("[::1]:9", "http://[::1]:9", 200),
        ("LOCALHOST", None, 200),
        ("site.example", None, 421),
        (f"site.example:{duma.port}", f"http://site.example:{duma.port}", 421),
        ("127.0.0.1.site.example", None, 421),
        ("site.example@localhost", None, 421),
        ("0.0.0.0", None, 421),
        (own, "http://site.example", 403),
        (own, "http://127.0.0.1:1", 403),
        (own, "null", 403),
    ]:
        headers = MCP_HEADERS | {"Host": host} | ({"Origin": origin} if origin else {})
        statuses = {duma.request("POST", "/mcp", json=call, headers=headers).status_code}
        for path in "/", "/static/app.js", "/healthz", "/api/questions":
            statuses.add(duma.request("GET", path, headers=headers).status_code)
        assert statuses == {status}, (host, origin)


@pytest.mark.parametrize(("host", "origin"), [("127.0.0.1", "http://site.example"), ("site.example", None)])
def test_the_event_feed_is_guarded_too(duma, host, origin):
    with socket.create_connection(("127.0.0.1", duma.port)) as link, pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{host}/api/events", sock=link, origin=origin)


def test_it_listens_on_loopback_alone(duma):
    sockets = psutil.Process().net_connections()
    assert [s.laddr.ip for s in sockets if s.status == "LISTEN" and s.laddr.port == duma.port] == ["127.0.0.1"]


def test_the_key_never_reaches_the_page(home, service):
    with DumaThread(home, api_key=KEY, base_url=service.url) as duma, duma.events() as next_event:
        paths = ["/", "/healthz", "/api/questions", f"/api/questions/{duma.ask()}"]
        seen = [str(next_event("voice")), *(duma.request("GET", path).raise_for_status().text for path in paths)]
    assert KEY not in "".join(seen)


def test_an_edit_changes_only_its_own_part_of_a_draft(duma):
    path = f"/api/questions/{duma.ask(options=['a', 'b'])}/draft"
    for edit, text, ticked in [
        ({"text": "one", "replaces": [""]}, "one", []),
        ({"ticked": [1, 0]}, "one", [0, 1]),
        ({"text": "one more", "replaces": [""], "unticked": [0]}, "one more", [1]),  # It holds all that was stored.
        ({"text": "", "replaces": ["one"]}, "one more", [1]),  # It cannot delete words that it never saw.
        ({"text": "two", "replaces": ["one"]}, "one more\ntwo", [1]),
        ({"text": "too", "replaces": ["two"]}, "one more\ntoo", [1]),  # It had not yet heard that both were kept.
        ({"text": "three", "replaces": ["stale", "one more\ntoo"]}, "three", [1]),
        ({"text": "four"}, "three\nfour", [1]),  # It names no text that it may replace.
    ]:
        assert duma.request("PATCH", path, json=edit).json() == {"text": text, "ticked": ticked}
    assert duma.request("GET", path).json() == {"text": "three\nfour", "ticked": [1]}
