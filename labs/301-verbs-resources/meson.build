wraps = []
foreach function : [
  '_ibv_query_gid_ex', '_ibv_query_gid_table',
  'ibv_alloc_pd', 'ibv_dealloc_pd', 'ibv_create_comp_channel',
  'ibv_destroy_comp_channel', 'ibv_create_cq', 'ibv_destroy_cq', 'ibv_reg_mr', 'ibv_reg_mr_iova2',
  'ibv_dereg_mr', 'aligned_alloc', 'free',
]
  wraps += '-Wl,--wrap=' + function
endforeach

lab = {
  'uses': declare_dependency(dependencies: verbs),
  'main': files('bench/main.c', 'bench/lab_port.c'),
  'main_uses': rdma_harness,
  'test': files('tests/test.cpp', 'tests/tour.cpp'),
  'test_link_args': wraps,
}
verbs_setup = declare_dependency(sources: exercise, include_directories: '.', dependencies: verbs)
lab_port = declare_dependency(sources: 'bench/lab_port.c', include_directories: '..', dependencies: rdma_harness)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
