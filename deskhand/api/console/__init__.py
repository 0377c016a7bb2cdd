"""The console: one page with no build step, which calls the API."""
