"""The named models, a file for each kind. Each class is a declaration; see docs/extending.md."""
