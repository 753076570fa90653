import pytest
import tomli_w

from rig import release
from rig.process import Process
from tests.loop.test_login import browser
from tests.world import ECHO, ROOMY, Person

TODAY = None  # in the place of a release's commit


def installed(commit):
    try:
        release.install(commit)
    except release.NoHistory as missing:
        pytest.skip(str(missing))
    return commit


@pytest.fixture(params=release.VERSIONS, ids=release.VERSIONS.get)
def commit(request):
    """Each release in turn."""
    return installed(request.param)


class Upgrader(Person):
    """Runs a release's `parley` until `commit` becomes TODAY, and today's afterwards, from the same home folder."""

    commit = TODAY

    def configure(self, command=ECHO, **settings):
        if self.commit is TODAY:
            return super().configure(command, **settings)
        return (self.home / "config.toml").write_text(tomli_w.dumps({"command": command, **settings}))

    def start(self, *arguments, **env):
        if self.commit is TODAY:
            return super().start(*arguments, **env)
        command = [*release.command("parley_cli", self.commit), *arguments]
        return self.world.adopt(Process(command, {**self.env, **env}, may_fork=True))


async def logged_in(world, name, commit):
    """Someone whose credentials their own CLI wrote."""
    person = Upgrader(world, (await world.stranger(name)).user)
    person.commit = commit and installed(commit)
    login = await person.run("login", "--relay", world.relay.url, **browser(person))
    assert login.status == 0, login
    return person


async def start_released_relay(world, commit, **settings):
    settings = {**world.mock.relay_settings, **ROOMY, **settings}
    relay = release.ReleasedRelay(world.folder / "released", settings, installed(commit))
    world.relays.append(relay)
    await relay.start()
    return await world.use(relay)


async def join(inviter, redeemer):
    """Leaves the inviter with a card to press Connect on."""
    joining = await redeemer.run("join", (await inviter.json("invite"))["link"])
    assert joining.status == 0, joining


async def connect(inviter, redeemer):
    await join(inviter, redeemer)
    await inviter.press("Connect")
    await redeemer.dm(f"**{inviter.name}** are now contacts")


async def answer(asker, owner, question):
    """What the asker is given once the owner has pressed Run and Approve."""
    asking = asker.ask(owner, question)
    await owner.press("Run")
    await owner.press("Approve")
    assert await asking.exits() == 0, asking
    return asking.stdout
