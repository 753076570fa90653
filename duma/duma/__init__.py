"""Duma: a local inbox where your own agents ask you."""
