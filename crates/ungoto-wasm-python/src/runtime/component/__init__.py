"""What generated components share."""
