"""Measures the real relay beside its references: two bare Starlette apps, and ntfy."""
