"""One module a group of `wv` commands. Heavy imports wait until a command runs."""
