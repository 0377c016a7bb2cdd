"""The desk's own history in SQL: threads, jobs, calls and the audit trail."""
