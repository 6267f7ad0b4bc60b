"""Reviews: the change, its parts, the rules for them, and the findings."""
