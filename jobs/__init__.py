"""The Spark jobs, one file each. They need `wvcore` and Spark, and no Prefect."""
