"""The Agent Server API, which LangGraph's own clients speak. A run there is a job here."""
