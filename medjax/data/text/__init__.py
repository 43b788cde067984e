"""From raw text to words, and their counts."""
