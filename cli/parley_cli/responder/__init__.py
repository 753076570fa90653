"""The responder: holds a connection to the relay, and runs the handler when its owner says so."""
