"""Deskhand and its peers, in turn, on the same job."""
