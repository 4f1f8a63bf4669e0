"""Checking rows by hand: which to ask about, the answers, what they show, and when to stop."""
