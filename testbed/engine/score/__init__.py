"""To score a batch, a rank screens every document cheaply, and then weighs the few that could reach the top k."""
