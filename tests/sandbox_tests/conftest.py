from tests.sandbox_tests.owners import account, me, owner

__all__ = ["account", "me", "owner"]
