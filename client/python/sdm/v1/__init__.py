"""The messages of the API. proto/generate.py writes the other files here."""
