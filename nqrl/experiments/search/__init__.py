"""Searching for the values of keys under which an agent scores best."""
