"""The parts of speed.py. Each measure is a function from a `Bench` to the rows of one table."""
