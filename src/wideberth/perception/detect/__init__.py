"""Running a model file on pixels."""
