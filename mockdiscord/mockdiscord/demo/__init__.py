"""Parley's whole loop on one machine. The relay and the CLI run as processes, and are never imported."""
