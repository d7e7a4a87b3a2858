"""Prefect: the flow, its schedules, and the server that is started if none is configured."""
