"""One reader for each kind of input file. Each yields `Batch`es, or tables of the fields that were asked for."""
