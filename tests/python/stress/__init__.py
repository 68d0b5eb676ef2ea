"""Every operator under strain: without memory, for a long time, and at a large size."""
