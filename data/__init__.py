"""The demo's inputs. The sentences, the lists of confusable words and the simulated feedback
were written for this project by a model."""
