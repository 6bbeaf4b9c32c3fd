"""Workflows that train a pipeline: from a config, from corrections or from a teacher."""
