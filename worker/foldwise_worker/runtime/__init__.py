"""A worker's processes: claiming units, storing results, and recovering from crashes."""
