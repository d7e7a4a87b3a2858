"""What the jobs need of Spark: starting it, running tasks on it, and submitting to it."""
