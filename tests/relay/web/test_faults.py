"""Routes that meet a bug, or a revocation at the worst moment."""

import json
import sys

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from rig.process import PATIENCE
from rig.relay import RelayProcess

WITH_A_BUG = """
from parley_relay.discord import interactions
from parley_relay.main import main
from parley_relay.people.accounts import Accounts

def bug(*_, **__):
    raise ValueError("a private question")

Accounts.authenticate = interactions.verify_and_parse = bug
main()
"""

WITH_A_REVOCATION_DURING_EACH_CHECK = """
from parley_relay.main import main
from parley_relay.people.accounts import Accounts

authenticate = Accounts.authenticate

async def overtaken(self, token):
    await self._services.store.database.query("UPDATE revocations SET total = total + 1")
    await self._revocations.enforce()
    return await authenticate(self, token)

Accounts.authenticate = overtaken
main()
"""


async def test_the_client_gets_the_apis_own_error_and_the_log_says_only_where(mock, tmp_path, request):
    relay = RelayProcess(tmp_path, mock.relay_settings)
    relay.program = [sys.executable, "-c", WITH_A_BUG]
    request.addfinalizer(relay.stop)
    await relay.start()

    async with httpx.AsyncClient(base_url=relay.url, timeout=PATIENCE, trust_env=False) as http:
        for path in ("/v1/invites", "/discord/interactions"):  # one after the other, as a proxy would send them
            response = await http.post(path)
            assert (response.status_code, response.json()["error"]) == (500, "internal")
            assert "private" not in response.text
        page = await http.get("/v1/account", headers={"Accept": "text/html"})
        assert (page.status_code, "<p>The relay had a fault" in page.text) == (500, True)
    async with connect(f"ws://127.0.0.1:{relay.port}/v1/ask", proxy=None) as link:
        with pytest.raises(ConnectionClosed, match=r"received 1011 .* The relay had a fault"):
            await link.recv()

    await relay.process.says('"error":"ValueError"', times=4)
    assert json.loads(relay.log.splitlines()[-1])["where"][-1].endswith(" bug")
    assert "private" not in relay.log


async def test_a_login_from_another_database_is_never_told_that_it_was_logged_out(bare_world):
    (relay,) = await bare_world.start_nodes(1, [sys.executable, "-c", WITH_A_REVOCATION_DURING_EACH_CHECK])
    headers = {"Authorization": f"Bearer parley_{'a' * 43}"}
    async with connect(f"ws://127.0.0.1:{relay.port}/v1/listen", additional_headers=headers, proxy=None) as link:
        with pytest.raises(ConnectionClosed, match=r"received 4101 .* another database"):
            await link.recv()
