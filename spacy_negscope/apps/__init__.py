"""What is built on a pipeline: batch prediction, mention tables, pictures and Spark."""
