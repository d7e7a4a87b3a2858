"""From input files to counts: reading, tokenizing, transforms, the vocabulary and co-occurrence."""
