"""From pairs of texts to alignments and error counts."""
