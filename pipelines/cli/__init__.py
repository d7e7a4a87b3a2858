"""The `wv` command. Each module imports what is heavy only when its command runs, to keep `--help` quick."""
