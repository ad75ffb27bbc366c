"""Real peers for the end-to-end tests: Salt masters and proxies, sshd, and proxyhost itself."""
