"""What is used and what is needed."""
