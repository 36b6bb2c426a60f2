"""What the converters' scaffolds are built from: edits, templates, test cases and trial runs."""
