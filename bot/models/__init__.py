"""Model files and archives, read into graphs without their weights."""
