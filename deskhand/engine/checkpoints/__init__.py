"""A LangGraph checkpointer on plain Redis, whose storage grows with a thread and not with its square."""
