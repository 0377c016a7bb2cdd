"""Redis holds what is live, and SQL the history.

`requests`, `marks` and `server` load no database, so clients and commands can import them.
"""
