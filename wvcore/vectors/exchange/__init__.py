"""Other tools' vector files: `importing` reads one, and `exporting` writes one."""
