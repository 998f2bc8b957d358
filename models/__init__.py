"""The progressive network, its int8 export and the shipped model."""
