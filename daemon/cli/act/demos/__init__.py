"""What each demo does and prints."""
