"""Loading a project: its tools and agents here, and its graphs in `graphs`."""

from deskhand.project.discovery import Project, load_project

__all__ = ["Project", "load_project"]
