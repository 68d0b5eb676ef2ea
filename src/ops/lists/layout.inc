// FOVEAL_OPERATOR(accessor) for each operator of this family.
FOVEAL_OPERATOR(contiguous_operator)
