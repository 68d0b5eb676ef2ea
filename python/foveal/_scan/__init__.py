"""What `foveal scan` is made of: find the files, inspect each, and report."""
