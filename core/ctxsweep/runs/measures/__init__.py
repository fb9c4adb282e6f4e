"""The measures of a run, and how each is taken."""
