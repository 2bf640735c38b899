"""Reads what experiments have stored: the leaderboard, the result tables and their exports."""
