"""Talks to models: `choose` turns a name into a Model, and a `Client` asks it."""
