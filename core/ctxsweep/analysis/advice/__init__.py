"""From measurements to a decision: a fix for a run, a range of budgets, a configuration."""
