"""The soak run: many asks while relays are killed and links are cut, with every promise watched."""
