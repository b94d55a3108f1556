core_sources += files('job.c', 'resume.c')
# The C API, which include/meson.build makes a library of.
api_sources = files('api_gpu.c', 'api_result.c', 'api_workload.c', 'simulator.c')
