"""Functions of stored runs and logs: statistics, the bill, the recommendation and diagnosis."""
