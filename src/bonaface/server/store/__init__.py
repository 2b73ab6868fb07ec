"""All that the service keeps, in SQLite or PostgreSQL. Replicas share nothing else."""
