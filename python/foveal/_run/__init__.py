"""`foveal run`: what the command and the processes under it share. Nothing here imports torch."""

# Where each process of the program keeps its counts. `foveal run` sets all three.
LEDGERS_VARIABLE = "FOVEAL_RUN_LEDGERS"
VERIFY_VARIABLE = "FOVEAL_RUN_VERIFY"
NO_THRESHOLDS_VARIABLE = "FOVEAL_RUN_NO_THRESHOLDS"
