"""Puts a report on a GitHub pull request or a GitLab merge request. Start at `post.py`."""
