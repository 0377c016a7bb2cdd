"""The LangGraph graphs that langgraph.json names, and that workers and Studio run."""
