"""Running any LangGraph graph as a job: on a worker, or in memory for a dry run."""
