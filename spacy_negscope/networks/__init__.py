"""Torch modules, and the thinc models round them. Needs the `train` extra."""
