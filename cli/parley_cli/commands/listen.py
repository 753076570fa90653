"""`listen`."""


def listen() -> None:
    """Run your responder in the foreground, until Ctrl-C.

    It needs a config.toml that names your agent's command.
    """
    from parley_cli.responder.main import run

    run()
