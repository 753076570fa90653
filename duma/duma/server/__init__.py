"""One HTTP server on loopback: the MCP tools, the REST API and the page."""
