"""One package for each thing that IssueLens does. Each holds a job and the function that runs it."""
