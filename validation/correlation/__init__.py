"""Compares the simulator with tables of measurements; correlate.py is the command."""
