"""A/B splits of live traffic, in which each utterance is heard by one arm."""
