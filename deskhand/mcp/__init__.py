"""The tools of MCP servers. `config` needs no SDK; the other modules are imported only once it names a server."""
