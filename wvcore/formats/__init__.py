"""Other tools' vector files: `reading.read_foreign` opens one, and `exporting.export` writes one."""
