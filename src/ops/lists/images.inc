// FOVEAL_OPERATOR(accessor) for each operator of this family.
FOVEAL_OPERATOR(probe_jpeg_operator)
FOVEAL_OPERATOR(decode_jpeg_operator)
