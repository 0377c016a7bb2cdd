"""The LangGraph state machine that workers and Studio run."""
