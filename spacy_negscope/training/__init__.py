"""Torch models, the loss, the training loop and export."""
