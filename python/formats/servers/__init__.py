"""Plugins for inference servers. Each server loads its own module, through an entry point."""
