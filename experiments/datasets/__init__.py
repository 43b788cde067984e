"""The corpora that experiments train on: read, downloaded or made up."""
