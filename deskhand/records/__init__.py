"""Business records in SQL: customers, orders, refunds and tickets."""
