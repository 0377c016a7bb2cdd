"""Developer tools: checking tools, and seeing why a job went as it did."""
