"""The sections of bench/jobs.py. Each is a program that prints its results."""
