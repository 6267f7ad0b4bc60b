"""The route through litellm, which runs in a worker process of its own."""
