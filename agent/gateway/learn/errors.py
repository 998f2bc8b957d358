class LearningError(Exception):
    """A piece of learning could not be done. The running model and the readings are not affected."""
