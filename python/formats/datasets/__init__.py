"""Files of conversations: reading them, working on them at scale, and writing the results."""
