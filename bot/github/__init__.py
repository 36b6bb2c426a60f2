"""The one layer that talks to GitHub. Only `client` imports PyGithub."""
