"""The commands that a host runs besides `serve`: setup, doctor and migrate."""
