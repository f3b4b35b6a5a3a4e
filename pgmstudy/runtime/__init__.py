"""Running tasks here or on Dask, checkpoints, and safe writing."""
