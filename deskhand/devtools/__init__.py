"""The tool author's workbench: checking tools, and seeing why a job went as it did."""
