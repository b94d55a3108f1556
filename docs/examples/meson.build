gemm_example = executable('gemm_l2_size', 'gemm_l2_size.c', dependencies: warpsim_dep)
policy_example = executable('own_policies', 'own_policies.c', dependencies: warpsim_dep)
