// Thrust's vectors, transform, selection and reduction.
#include "check.cuh"
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

struct Square { __host__ __device__ long operator()(long value) const { return value * value; } };
struct Wanted { __host__ __device__ bool operator()(long value) const { return value % 7 == 2; } };

int main() {
  thrust::device_vector<long> values(30000), kept(30000);
  thrust::sequence(values.begin(), values.end());
  thrust::transform(values.begin(), values.end(), values.begin(), Square());
  auto end = thrust::copy_if(values.begin(), values.end(), kept.begin(), Wanted());
  long sum = 0;
  for (long i = 0; i < 30000; i++) sum += Wanted()(i * i) ? i * i : 0;
  expect("sum", 0, thrust::reduce(kept.begin(), end), sum);
}
