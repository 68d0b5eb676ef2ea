"""The rows of `foveal bench`, one module for each family of operators."""
