"""Steps that no single library class can be. reproduce.py gets a copy of those that it uses."""
