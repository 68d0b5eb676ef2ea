// FOVEAL_OPERATOR(accessor) for each operator of this family.
