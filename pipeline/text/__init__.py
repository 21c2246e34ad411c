"""From text as it was written to the tokens that are counted."""
