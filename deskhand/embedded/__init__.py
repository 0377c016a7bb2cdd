"""What Deskhand starts for itself when nothing is configured: a private Redis, and a worker."""
