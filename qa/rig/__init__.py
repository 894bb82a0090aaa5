"""Real programs around the agent, each in a scratch directory: shared by tests, benchmarks and the demo."""
