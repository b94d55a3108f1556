// Compares the stand-ins for cuBLAS, cuBLASLt and cuDNN with plain loops. With an argument, calls what they lack.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <mma.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) EXPECT((call) == 0)
#define NEAR(found, wanted) EXPECT(fabs((double)(found) - (wanted)) < 1e-3 * (1 + fabs(wanted)))
#define EACH(index, count) for (int index = 0; index < (count); index++)

enum { ROOM = 4096, M = 5, N = 7, K = 9, LEADING = 11 };
static const float ONE = 1, ZERO = 0;

// Quarters from -1 to 1, whose products and sums are exact in every type.
template <typename T = float> static T *numbers() {
  T *values;
  OK(cudaMallocManaged(&values, ROOM * sizeof(T)));
  EACH(i, ROOM) values[i] = T((rand() % 9 - 4) / 4.0f);
  return values;
}

template <typename T> static double product(const T *a, const T *b, int row, int column, bool a_turned, bool b_turned) {
  double sum = 0;
  EACH(i, K) sum += (double)(float)a[a_turned ? row * LEADING + i : i * LEADING + row] * (float)b[b_turned ? i * LEADING + column : column * LEADING + i];
  return sum;
}

static void blas(bool lacking) {
  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  float *a = numbers(), *b = numbers(), *c = numbers(), *old = numbers(), alpha = 2, beta = -1, result;
  if (lacking) cublasStrsm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, M, N, &alpha, a, M, b, M);
  EACH(turns, 4) {
    OK(cublasScopy(handle, ROOM, old, 1, c, 1));
    OK(cublasSgemm(handle, cublasOperation_t(turns % 2), cublasOperation_t(turns / 2), M, N, K, &alpha, a, LEADING, b, LEADING, &beta, c, LEADING));
    EACH(j, N) EACH(i, LEADING) NEAR(c[j * LEADING + i], i < M ? 2 * product(a, b, i, j, turns % 2, turns / 2) - old[j * LEADING + i] : old[j * LEADING + i]);
  }
  EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &alpha, a, M - 1, b, K, &beta, c, M) == CUBLAS_STATUS_INVALID_VALUE);
  OK(cublasSgemv(handle, CUBLAS_OP_T, K, M, &ONE, a, LEADING, b, 1, &ZERO, c, 2));
  EACH(i, M) NEAR(c[2 * i], product(a, b, i, 0, true, false));
  OK(cublasSdot(handle, K, a, 1, b, 1, &result));
  NEAR(result, product(a, b, 0, 0, true, false));

  __half *x = numbers<__half>(), *y = numbers<__half>();
  OK(cublasGemmStridedBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &ONE, x, CUDA_R_16F, LEADING, 100, y, CUDA_R_16F, LEADING, 0, &ZERO, c, CUDA_R_32F, M, M * N, 3, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  EACH(batch, 3) EACH(j, N) EACH(i, M) NEAR(c[(batch * N + j) * M + i], product(x + 100 * batch, y, i, j, true, false));
}

enum { SIDE = 64 };

__global__ void multiply_tile(const __half *a, const __half *b, float *d) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  for (int k = 0; k < SIDE; k += 16) {
    load_matrix_sync(left, a + k, SIDE);
    load_matrix_sync(right, b + k, SIDE);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(d, sums, SIDE, mem_col_major);
}

// With sums that round, a tensor-core kernel still agrees with cuBLAS to the bit.
static void rounding() {
  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  __half *a = numbers<__half>(), *b = numbers<__half>();
  float *ours = numbers(), *theirs = numbers();
  EACH(i, ROOM) a[i] = sinf(i), b[i] = cosf(3 * i);
  multiply_tile<<<1, 32>>>(a, b, ours);
  OK(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, SIDE, SIDE, &ONE, a, CUDA_R_16F, SIDE, b, CUDA_R_16F, SIDE, &ZERO, theirs, CUDA_R_32F, SIDE, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  EACH(j, 16) EACH(i, 16) EXPECT(ours[j * SIDE + i] == theirs[j * SIDE + i]);
}

static void fused() {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
  float *a = numbers(), *b = numbers(), *bias = numbers(), *d = numbers(), *scale = numbers();
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  *scale = 0.5;
  OK(cublasLtCreate(&handle));
  OK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &scale, sizeof scale));
  OK(cublasLtMatrixLayoutCreate(&a_layout, CUDA_R_32F, M, K, LEADING));
  OK(cublasLtMatrixLayoutCreate(&b_layout, CUDA_R_32F, K, N, LEADING));
  OK(cublasLtMatrixLayoutCreate(&d_layout, CUDA_R_32F, M, N, M));
  OK(cublasLtMatmul(handle, operation, &ONE, a, a_layout, b, b_layout, &ZERO, d, d_layout, d, d_layout, nullptr, nullptr, 0, 0));
  EACH(j, N) EACH(i, M) NEAR(d[j * M + i], fmax(product(a, b, i, j, false, false) / 2 + bias[i], 0));
}

static cudnnTensorDescriptor_t tensor(bool channels_last, int n, int c, int h, int w) {
  cudnnTensorDescriptor_t made;
  OK(cudnnCreateTensorDescriptor(&made));
  OK(cudnnSetTensor4dDescriptor(made, cudnnTensorFormat_t(channels_last), CUDNN_DATA_FLOAT, n, c, h, w));
  return made;
}

// Two samples of 4 by 6 by 6, through two groups of 3 by 3 filters with stride 2 and padding 1, to 6 by 3 by 3.
static void layers(bool channels_last) {
  auto at = [&](int channels, int size, int n, int c, int h, int w) {
    return channels_last ? ((n * size + h) * size + w) * channels + c : ((n * channels + c) * size + h) * size + w;
  };
  cudnnHandle_t handle;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t convolution;
  cudnnPoolingDescriptor_t pooling;
  cudnnTensorDescriptor_t input = tensor(channels_last, 2, 4, 6, 6), output = tensor(channels_last, 2, 6, 3, 3);
  float *x = numbers(), *w = numbers(), *y = numbers(), *dy = numbers(), *dx = numbers(), *dw = numbers();
  OK(cudnnCreate(&handle));
  OK(cudnnCreateFilterDescriptor(&filter));
  OK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, cudnnTensorFormat_t(channels_last), 6, 2, 3, 3));
  OK(cudnnCreateConvolutionDescriptor(&convolution));
  OK(cudnnSetConvolution2dDescriptor(convolution, 1, 1, 2, 2, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  OK(cudnnSetConvolutionGroupCount(convolution, 2));
  OK(cudnnConvolutionForward(handle, &ONE, input, x, filter, w, convolution, {}, nullptr, 0, &ZERO, output, y));
  OK(cudnnConvolutionBackwardData(handle, &ONE, filter, w, output, dy, convolution, {}, nullptr, 0, &ZERO, input, dx));
  OK(cudnnConvolutionBackwardFilter(handle, &ONE, input, x, output, dy, convolution, {}, nullptr, 0, &ZERO, filter, dw));
  EACH(n, 2) EACH(k, 6) EACH(p, 3) EACH(q, 3) EACH(c, 2) EACH(r, 3) EACH(s, 3) {
    if (2 * p + r < 1 || 2 * q + s < 1) continue;
    int in = at(4, 6, n, k / 3 * 2 + c, 2 * p + r - 1, 2 * q + s - 1), tap = at(2, 3, k, c, r, s), out = at(6, 3, n, k, p, q);
    y[out] -= x[in] * w[tap];
    dx[in] -= dy[out] * w[tap];
    dw[tap] -= dy[out] * x[in];
  }
  EACH(i, 108) EXPECT(y[i] == 0 && dw[i] == 0);
  EACH(i, 288) EXPECT(dx[i] == 0);

  OK(cudnnCreatePoolingDescriptor(&pooling));
  OK(cudnnSetPooling2dDescriptor(pooling, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2));
  OK(cudnnPoolingForward(handle, pooling, &ONE, input, x, &ZERO, tensor(channels_last, 2, 4, 3, 3), y));
  EACH(n, 2) EACH(c, 4) EACH(p, 3) EACH(q, 3) {
    float largest = -2;
    EACH(i, 4) largest = fmax(largest, x[at(4, 6, n, c, 2 * p + i / 2, 2 * q + i % 2)]);
    EXPECT(y[at(4, 3, n, c, p, q)] == largest);
  }

  // Each channel comes out with its bias as its mean, and its scale as its deviation.
  OK(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL, &ONE, &ZERO, input, x, input, y, tensor(false, 1, 4, 1, 1), w, dy, 1, nullptr, nullptr, 0, nullptr, nullptr));
  EACH(c, 4) {
    double sum = 0, squares = 0;
    EACH(n, 2) EACH(i, 36) sum += y[at(4, 6, n, c, i / 6, i % 6)], squares += pow(y[at(4, 6, n, c, i / 6, i % 6)] - dy[c], 2);
    NEAR(sum / 72, dy[c]);
    NEAR(squares / 72, w[c] * w[c]);
  }
}

int main(int count, char **) {
  blas(count > 1);
  rounding();
  fused();
  layers(false);
  layers(true);
}
