"""Chat models: the gateway to a provider, and the offline model that needs none."""
