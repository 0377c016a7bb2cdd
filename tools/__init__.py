"""The business tools. Every tool in a module of this folder is found."""
