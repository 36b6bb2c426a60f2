"""What several converters' packages share."""
