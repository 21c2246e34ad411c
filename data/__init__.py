"""The demo's inputs. The sentences and the lists of confusable words were written for this project by a model."""
