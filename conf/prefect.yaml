# The nightly run as a deployment on a Prefect work pool, whose workers have wvcore installed:
#
#     prefect work-pool create wvcore --type process
#     WV_FOLDER=/srv/vectors prefect deploy --prefect-file conf/prefect.yaml --all
#     prefect worker start --pool wvcore --limit 1
name: wvcore

# The flow is imported from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $WV_FOLDER }}"

deployments:
  - name: nightly
    entrypoint: wvcore.entry_points.scheduled_run
    parameters:
      # Both as the worker sees them. Credentials belong in the worker's environment, never here.
      folder: "{{ $WV_FOLDER }}"
      run_file: nightly.toml
    schedules:
      - cron: "0 2 * * *"
        timezone: Europe/Berlin
    # Set no concurrency_limit: firings take turns by a lock in the output folder. Prefect's lease would outlast a killed
    # firing by minutes, and cancel a live one whenever it could not be renewed.
    work_pool:
      name: wvcore
