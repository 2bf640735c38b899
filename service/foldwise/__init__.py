"""What is asked and what is served."""
