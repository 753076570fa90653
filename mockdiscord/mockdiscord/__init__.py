"""A strict stand-in for Discord."""
