# What library calls return, computed on the host.
stand_in_sources += files('convolution.c', 'gemm.c', 'layers.c', 'stepwise.c', 'tensor.c')
