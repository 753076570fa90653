"""What each release wrote opens whole: the relay's databases and .env, a person's folder, and Duma's."""

import json
import subprocess
from pathlib import Path

import pytest

from rig import release
from rig.process import Process
from rig.relay import RelayProcess
from tests import needs
from tests.compat.conftest import TODAY, answer, connect, join, logged_in, start_released_relay
from tests.duma.harness import PENDING, DumaProcess, Program, answered
from tests.duma.sound import KEY, TONE, TranscriptionApi
from tests.loop.test_members import is_member


@pytest.fixture(params=["SQLite", "PostgreSQL"])
async def database(request):
    return "parley.db" if request.param == "SQLite" else await request.getfixturevalue("postgres").new_database()


async def test_an_upgraded_relay_keeps_logins_contacts_invites_and_cards(bare_world, commit, database):
    world = bare_world
    relay = await start_released_relay(world, commit, PARLEY_DATABASE=database)
    ada, bob, cy, dee = [await world.person(name) for name in ("ada", "bob", "cy", "dee")]
    await world.connect(bob, ada)
    unspent = (await ada.api("POST", "/v1/invites")).json()["code"]
    spent = (await bob.api("POST", "/v1/invites")).json()["code"]
    (await cy.api("POST", "/v1/joins", {"code": spent})).raise_for_status()
    await bob.card("Connect")

    await relay.upgrade()

    await bob.press("Connect")
    await cy.dm(f"**{bob.name}** are now contacts")
    assert (await dee.api("POST", "/v1/joins", {"code": spent})).status_code == 404
    (await dee.api("POST", "/v1/joins", {"code": unspent})).raise_for_status()
    await ada.press("Connect")
    await dee.dm(f"**{ada.name}** are now contacts")
    assert [contact["name"] for contact in (await ada.json("contacts"))["contacts"]] == [bob.name, dee.name]
    await bob.listen()
    assert await answer(ada, bob, "Still there?") == "re: Still there?\n"
    newcomer = await world.person("eve")
    assert (await newcomer.api("POST", "/v1/invites")).is_success, "a relay that was open stays open"


async def test_accounts_from_the_first_release_are_members_once_signup_is_by_invite(bare_world, database):
    relay = await start_released_relay(bare_world, release.FIRST, PARLEY_DATABASE=database)
    ada = await bare_world.person("ada")
    relay.settings["PARLEY_SIGNUP"] = "invite"
    await relay.upgrade()
    eve = await bare_world.person("eve")
    assert [(await person.api("POST", "/v1/invites")).is_success for person in (ada, eve)] == [True, False]


async def test_an_upgraded_relay_keeps_its_members_guests_and_bans(bare_world, database):
    world = bare_world
    relay = await start_released_relay(world, release.LATEST, PARLEY_DATABASE=database, PARLEY_SIGNUP="invite")
    member, guest, banned, expected = [await world.stranger(name) for name in ("ada", "bob", "eve", "dee")]

    async def host(*arguments):
        command = [*relay.program, *arguments]
        process = world.adopt(Process(command, {"PARLEY_DATABASE": database}, relay.folder, may_fork=True))
        assert await process.exits() == 0, process
        return process.stdout

    for command, person in (("admit", member), ("admit", expected), ("ban", banned)):
        await host(command, person.user.id)
    for person in (member, guest):
        await person.log_in()
    before = json.loads(await host("people", "--json"))

    await relay.upgrade()

    assert json.loads(await host("people", "--json")) == before
    assert banned.user.id in str(before)
    await expected.log_in()
    assert [await is_member(person) for person in (member, guest, expected)] == [True, False, True]


async def test_todays_relay_starts_from_the_env_that_setup_wrote(bare_world, commit):
    world, app = bare_world, bare_world.mock.application
    relay = RelayProcess(world.folder / "relay", {})
    relay.settings = {"DISCORD_BASE_URL": world.mock.url}  # all else must come from the file
    world.relays.append(relay)
    await world.discord.configure(redirect_uris=[f"{relay.url}/oauth/callback"], interactions_url=None)
    source = "git+https://git.example.com/ada/parley"
    setup = world.adopt(Process([release.program("parley-relay", commit), "setup"], relay.settings, relay.folder))
    setup.type(f"{relay.url}\n{app.bot_token}\n{app.client_secret}\n{source}\n")
    await setup.exits()
    written = (relay.folder / ".env").read_bytes()

    await relay.start()

    world.relay = relay
    ada = await world.person("ada")
    assert await is_member(ada) == (commit == release.FIRST), "setup now makes signup by invite"
    assert source in (await world.http.get(relay.url)).json()["message"]
    assert (relay.folder / ".env").read_bytes() == written


async def test_the_latest_releases_starter_shares_what_it_shared_and_no_more(world, tmp_path):
    needs.sandbox()
    ada, bob = await world.person("ada"), await logged_in(world, "bob", release.LATEST)
    await connect(ada, bob)
    for folder in ("bin", "home/dotfiles"):
        (tmp_path / folder).mkdir(parents=True)
    home = tmp_path / "home"
    (home / "dotfiles/editor").write_text("helix\n")
    (home / "diary").write_text("private\n")
    (tmp_path / "bin/ollama").write_text(f"#!/bin/sh\n/bin/cat {home}/dotfiles/editor {home}/diary; true\n")
    (tmp_path / "bin/ollama").chmod(0o755)
    bob.env |= {"HOME": str(home), "PATH": f"{tmp_path}/bin:{Path(needs.program('bwrap', 'sandbox-exec')).parent}"}
    released = bob.start("listen", "--share", "~/dotfiles")  # writes the starter config
    await released.says("Online as")
    released.stop()
    written = (bob.home / "config.toml").read_bytes()

    bob.commit = TODAY

    await bob.start("listen").says("Online as")
    assert await answer(ada, bob, "Which editor?") == "helix\n"
    assert (bob.home / "config.toml").read_bytes() == written


async def test_an_upgraded_cli_keeps_its_login_config_and_pending_joins(world, commit, tmp_path):
    ada, bob, cy = await world.person("ada"), await logged_in(world, "bob", commit), await world.person("cy")
    await connect(ada, bob)
    await join(cy, bob)
    (agents := tmp_path / "bin").mkdir()
    (agents / "llm").write_text('#!/bin/sh\nread -r notes < "$HOME/notes"; echo "$* $notes"\n')
    (agents / "llm").chmod(0o755)
    (bob.home / "notes").write_text("from my notes\n")
    bob.env["PATH"] = f"{agents}:{Path(needs.program('bwrap', 'sandbox-exec')).parent}"
    unconfined = [] if commit == release.FIRST else ["--no-sandbox"]
    released = bob.start("listen", *unconfined)  # writes the starter config
    await released.says("Online as")
    released.stop()
    written = {name: (bob.home / name).read_bytes() for name in ("config.toml", "credentials.json")}

    bob.commit = TODAY

    listening = bob.start("listen")
    await listening.says("Online as")
    assert "Nothing is shared yet" in listening.stderr
    assert await answer(ada, bob, "What do you know?") == "--no-log\n"
    assert await bob.json("contacts") == {
        "contacts": [{"name": ada.name, "online": False}],
        "pending": [{"name": cy.name, "status": "pending"}],
    }
    assert {name: (bob.home / name).read_bytes() for name in written} == written


class ReleasedDuma(DumaProcess):
    def __init__(self, home, commit):
        super().__init__(home)
        self.commit = commit

    def start(self):
        self.program = Program([release.program("duma", self.commit), "serve", "--port", str(self.port)], self.env)
        self.port = int(self.program.expect(r"Duma is at http://127\.0\.0\.1:(\d+)")[1])

    def record_tone(self, question_id):
        """Saves it with the release's own code, as its recorder does once the microphone has closed."""
        script = (
            "import pathlib, sys; from duma.voice.recordings import Recordings;"
            "Recordings(pathlib.Path(sys.argv[1])).save(sys.argv[2], sys.stdin.buffer.read())"
        )
        command = [release.program("python", self.commit), "-I", "-c", script, self.home / "audio", question_id]
        subprocess.run(command, input=TONE, check=True)


@pytest.fixture
def service():
    with TranscriptionApi() as service:
        yield service


def test_dumas_folder_keeps_its_settings_questions_answers_drafts_and_recordings(tmp_path, commit, service):
    (home := tmp_path / "duma").mkdir()
    settings = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": service.url, "DUMA_WHISPER_MODEL": "made-up-model"}
    (home / "config.json").write_text(json.dumps(settings))
    with ReleasedDuma(home, commit) as old:
        titles = ("Waiting", "Drafted", "Spoken", "Answered", "Collected")
        ids = waiting, drafted, spoken, uncollected, collected = [
            old.ask(title, ["igen", "nem"], body=f"{title}: **árvíztűrő** 👩‍💻", urgent=title == "Waiting")
            for title in titles
        ]
        draft = {"ticked": [1], "text": "half a thought"}
        old.request("PUT", f"/api/questions/{drafted}/draft", json=draft).raise_for_status()
        old.record_tone(spoken)
        old.answer(uncollected, ["igen"], "Go ahead")
        old.answer(collected, ["nem"])
        old.collect(collected)
        before = [old.question(id) for id in ids]
    assert "half a thought" in str(before[1])

    with DumaProcess(home) as new:
        for id, question in zip(ids, before, strict=True):
            now = new.question(id)
            assert (question.pop("answer") or {}).items() <= (now["answer"] or {}).items()
            assert question.items() <= now.items()
        assert new.collect(waiting) == PENDING
        again = new.ask("Waiting", ["igen", "nem"], body=before[0]["body"])
        assert new.question(again)["repeats"] == [waiting]
        assert new.withdraw(waiting) == {"status": "withdrawn"}
        assert new.collect(uncollected) == answered(["igen"], "Go ahead")
        new.answer(spoken)
        upload = service.next_upload()
        assert TONE in upload.sound
        assert (upload.authorization, upload.fields["model"]) == (f"Bearer {KEY}", "made-up-model")
        upload.reply(text="Spoken before the upgrade")
        assert new.await_answer(spoken) == answered(transcript="Spoken before the upgrade")
