"""Times real pipelines and their peers in one run, and checks their results."""
