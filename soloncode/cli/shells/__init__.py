"""Tab completion: what to offer where, and the scripts that teach it to each shell."""
