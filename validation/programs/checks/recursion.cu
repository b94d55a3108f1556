// Divergent recursion, local arrays, a switch and function pointers.
#include "check.cuh"

__host__ __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__host__ __device__ __noinline__ int collatz(int n) { return n < 2 ? 0 : 1 + collatz(n % 2 ? n + 1 : n / 2); }

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    int (*functions[])(int) = {fibonacci, collatz}, table[40];
    out[0] = functions[b & 1](int(a % 11));
    for (int i = 0; i < 40; i++) {
      int value = int((a >> i) % 97), j = i;
      for (; j && table[j - 1] > value; j--) table[j] = table[j - 1];
      table[j] = value;
    }
    switch (b % 7) {
    case 0: out[1] = table[a % 40]; break;
    case 1: out[2] = table[b % 40]; break;
    case 2: out[3] = fibonacci(5); break;
    case 3: out[4] = collatz(table[9]); break;
    case 4: out[5] = table[0] * 3; break;
    default: out[6] = 1;
    }
  }
};

int main() { return compare_sides<Work>(0); }
