"""`soloncode test`: cases that run a command in a scratch repository, and judge what it did."""
