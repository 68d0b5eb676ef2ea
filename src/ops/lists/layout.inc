// FOVEAL_OPERATOR(accessor) for each operator of this family.
FOVEAL_OPERATOR(contiguous_operator)
FOVEAL_OPERATOR(strided_slice_operator)
