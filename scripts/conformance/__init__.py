"""Checks against the real agents, with a scripted model on loopback."""
