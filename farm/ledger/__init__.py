"""The farm's only truth: jobs, leases, samples and what they cost, in SQLite or PostgreSQL."""
