"""Finding input files, dividing them among tasks, and reading their text."""
