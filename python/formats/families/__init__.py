"""The description types, and one file for each format."""
