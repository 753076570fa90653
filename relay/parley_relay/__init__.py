"""The Parley relay: carries asks between contacts and holds both gates."""
