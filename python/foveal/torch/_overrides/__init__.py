"""The operators that `install()` takes over in torch's dispatcher."""
