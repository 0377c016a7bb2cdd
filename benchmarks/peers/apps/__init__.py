"""What a user of each system would write."""
