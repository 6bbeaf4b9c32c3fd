"""From a trained pipeline to the files of an exported model."""
