"""The session logs of coding agents, in which a whole file is one record."""
