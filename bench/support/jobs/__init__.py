"""What the sections of bench/jobs.py share."""
