"""The one way to start a child process: its environment, its limits, the sandbox and forked workers."""
