"""The tool runtime: how a tool is declared, and the one path that every call takes."""
