"""From raw text to verdicts."""
