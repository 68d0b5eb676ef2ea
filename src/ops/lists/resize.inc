// FOVEAL_OPERATOR(accessor) for each operator of this family.
FOVEAL_OPERATOR(load_batch_operator)
FOVEAL_OPERATOR(resize_operator)
FOVEAL_OPERATOR(resize_backward_operator)
