"""Prefect flows, schedules and the `wv` command."""
