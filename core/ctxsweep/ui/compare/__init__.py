"""The Compare page: the choice of configurations, their runs, and their differences."""
