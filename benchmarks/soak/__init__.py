"""A seeded soak: jobs with writes, slow tools and approvals, through kills and freezes of real processes.

The seed fixes the jobs, the staff's decisions and the order of the faults. The timing is the machine's.
"""
