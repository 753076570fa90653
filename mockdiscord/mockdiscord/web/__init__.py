"""The HTTP surfaces: Discord's API, the consent page, the control API and the DM page."""
