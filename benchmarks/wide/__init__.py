"""Every feature, small and large, through each way in."""
