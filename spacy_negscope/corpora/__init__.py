"""The public corpora: fetching, splitting and keeping test text out of training."""
