"""One module for each way of laying commands out in a folder. All yield the same kind of command."""
