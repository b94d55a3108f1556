// The wmma API with f16, s8, tf32 and f64.
#include "check.cuh"
#include <mma.h>
using namespace nvcuda::wmma;

template <class Stored, class Input, class Sum, int M, int K> __global__ void work(const Stored *a, const Stored *b, Sum *c) {
  fragment<matrix_a, M, M, K, Input, row_major> left;
  fragment<matrix_b, M, M, K, Input, row_major> right;
  fragment<accumulator, M, M, K, Sum> sum;
  fill_fragment(sum, Sum(1));
  load_matrix_sync(left, a, K);
  load_matrix_sync(right, b, M);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, M, mem_row_major);
}

template <class Stored, class Input, class Sum, int M, int K> void check(const char *name) {
  Stored *a = random_values<Stored>(M * K, -4, 4), *b = random_values<Stored>(M * K, -4, 4);
  Sum *c = managed<Sum>(M * M);
  work<Stored, Input, Sum, M, K><<<1, 32>>>(a, b, c);
  wait();
  for (int i = 0; i < M * M; i++) {
    double sum = 1;
    for (int k = 0; k < K; k++) sum += float(a[i / M * K + k]) * float(b[k * M + i % M]);
    expect(name, i, float(c[i]), sum);
  }
}

int main() {
  check<half, half, float, 16, 16>("f16");
  check<half, half, half, 16, 16>("f16 sums");
  check<signed char, signed char, int, 16, 16>("s8");
  check<float, precision::tf32, float, 16, 8>("tf32");
  check<double, double, double, 8, 4>("f64");
}
