"""The main job as other tools do it. Each module is a program: see job.py."""
