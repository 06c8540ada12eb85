"""From frames or steps to words, in plain Python, over whichever runtime gives the probabilities."""
