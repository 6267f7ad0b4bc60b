"""`soloncode report`: merges the results of runs, and writes or posts them. No model is asked."""
