"""Measures the real relay beside two references: a bare Starlette forwarder, and ntfy."""
