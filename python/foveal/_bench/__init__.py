"""`foveal bench`: foveal and its installed peers, timed side by side.

Each module in `suites` has a `workloads(settings)` function that lists its rows.
"""
