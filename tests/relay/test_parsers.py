"""Whatever arrives, a parser gives a typed message or its documented error, and nothing else."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from nacl.signing import SigningKey

from parley_relay.cluster.bus import messages as bus
from parley_relay.cluster.bus.envelopes import Call, Seal
from parley_relay.discord.interactions import BadSignature, Ping, Press, verify_and_parse
from parley_relay.discord.messages import Action
from parley_shared import wire
from tests.examples import examples

KEY = SigningKey(bytes(range(32)))
DEEP = b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}"

PRESS = {
    "type": 3,
    "user": {"id": "12", "username": "bob", "global_name": "Parley Admin", "avatar": None},
    "message": {"id": "3", "channel_id": "4"},
    "data": {"custom_id": "ask:1.ab:run:cd", "component_type": 2},
}
FIELD = {"type": 4, "custom_id": "reason", "value": "no"}
SUBMITS = [
    {**PRESS, "type": 5, "data": {"custom_id": "ask:1.ab:deny:cd", "components": [layout]}}
    for layout in ({"type": 18, "component": FIELD}, {"type": 1, "components": [FIELD]})
]
FRAMES = [
    json.loads(wire.encode(frame))
    for frame in (
        wire.Ask(1, "a" * 32, "bob", "?", 60),
        wire.Hello(1, "b" * 32, True, ("1.a",)),
        wire.Draft("1.a", "!"),
        wire.Ended("declined", "denied"),
        wire.Offer("1.a", "ada", "?", 60),
    )
]

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner))


@st.composite
def damaged(draw, value):
    """A valid document with one part replaced or removed."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 0:
        return draw(values)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(damaged(value[key]))
    if draw(st.integers(0, 5)) == 0:
        del copy[key]
    return copy


def bad_input(valid):
    documents = st.sampled_from(valid).flatmap(damaged).map(lambda value: json.dumps(value).encode())
    return st.binary(max_size=40) | documents | st.builds(lambda data, end: data[:end], documents, st.integers(0, 99))


def parse_signed(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    signature = KEY.sign(b"1" + body).signature.hex()
    return verify_and_parse(body, signature=signature, timestamp="1", key=KEY.verify_key)


@examples(400)
@given(bad_input(FRAMES))
@example(DEEP)
@example(b'{"type":"draft","ask":"a","text":"\\ud800"}')
@example(b'{"type":"draft","ask":"a","text":"\xff"}')
def test_wire_decoders(data):
    for decoder in (wire.FROM_ASKER, wire.TO_ASKER, wire.FROM_RESPONDER, wire.TO_RESPONDER):
        try:
            frame = wire.decode(decoder, data)
        except wire.Malformed as error:
            assert str(error)
        else:
            assert wire.decode(decoder, wire.encode(frame)) == frame


@examples(400)
@given(bad_input([PRESS, *SUBMITS]))
@example(DEEP)
@example(b'{"type":5,"data":' + b'{"component":' * 900 + b"{}" + b"}" * 901)
def test_signed_interactions(body):
    try:
        assert isinstance(parse_signed(body), Ping | Press | None)
    except wire.Malformed as error:
        assert str(error)


@given(st.text(max_size=130) | st.binary(min_size=64, max_size=64).map(bytes.hex), st.text(max_size=5), st.binary())
def test_nothing_unsigned_is_even_parsed(signature, timestamp, body):
    with pytest.raises(BadSignature):
        verify_and_parse(body, signature=signature, timestamp=timestamp, key=KEY.verify_key)


def test_a_press_is_understood_in_a_dm_and_in_a_server():
    in_server = {key: value for key, value in PRESS.items() if key != "user"} | {"member": {"user": PRESS["user"]}}
    press = parse_signed(PRESS)
    assert press == parse_signed(in_server)
    assert (press.person.username, press.action, press.card.nonce) == ("bob", Action.RUN, "cd")


@pytest.mark.parametrize("submit", SUBMITS)
def test_a_modal_is_understood_in_either_layout_and_can_only_deny(submit):
    assert parse_signed(submit).reason == "no"
    approving = {**submit, "data": {**submit["data"], "custom_id": "ask:1.ab:approve:cd"}}
    assert parse_signed(approving) is None


def test_unknown_fields_are_ignored():
    assert wire.decode(wire.FROM_ASKER, '{"type": "ack", "later": [1]}') == wire.Ack()


@given(st.integers(0, 60), st.integers(1, 255))
def test_a_bus_message_opens_only_unaltered_and_with_the_same_key(index, flip):
    seal, call = Seal("one key"), Call("id", "room:1", "inbox", 0, bus.Watch("1.a", "SAID", None, "secret"))
    sealed = bytearray(seal.close(call))
    assert b"SAID" not in sealed
    assert seal.open(bytes(sealed)) == call
    assert Seal("another key").open(bytes(sealed)) is None
    sealed[index] ^= flip
    assert seal.open(bytes(sealed)) is None
