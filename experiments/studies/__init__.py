"""Runs of a model under several settings, their records, and the tables and figures of those."""
