"""Imports CSV files and workbooks, as a table for analytics or as tickets."""
