class ModelError(Exception):
    """A model file cannot be used. The message names the file, the cause and the way out."""
