"""`deskhand studio --live`: Studio reads the running desk, and whatever it changes goes to a copy in a sandbox."""
