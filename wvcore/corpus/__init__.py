"""Raw input: finding files, packing them into tasks and reading their text."""
