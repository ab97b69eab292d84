"""Checks of routeval against independent programs."""
