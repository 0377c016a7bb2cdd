"""Schedules: when they are due (`times`), what Redis holds of them (`stored`), and starting their jobs (`firing`)."""
