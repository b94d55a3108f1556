gemm_example = executable('gemm_l2_size', 'gemm_l2_size.c', dependencies: warpsim_dep)
policy_example = executable('own_policies', 'own_policies.c', dependencies: warpsim_dep)
# The tests build the plug-ins as users do. This tells clang-tidy how they are compiled.
static_library(
  'plugin-examples',
  'on_miss.c',
  '../labs/ahead.c',
  '../labs/groups.c',
  '../labs/answers/ahead.c',
  '../labs/answers/groups.c',
  include_directories: root_include,
  build_by_default: false,
)
