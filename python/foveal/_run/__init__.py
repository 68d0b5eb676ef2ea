"""`foveal run`: starting the program, reaching its processes, and the report."""
