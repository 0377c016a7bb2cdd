"""Evals: cases, running them, and what came of it."""
