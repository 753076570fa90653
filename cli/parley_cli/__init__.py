"""The `parley` command and its responder."""
