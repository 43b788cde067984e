"""Indexing, random draws and sharding, which know nothing of topics."""
