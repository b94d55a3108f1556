// CUTLASS block-scaled nvfp4 GEMM for sm_120a (TMA and mma.sync), checked against the CPU: ./gemm_nvfp4 M N K
#include "common.cuh"
#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Input = cutlass::nv_float4_t<cutlass::float_e2m1_t>;
using Factor = Input::ScaleFactorType;
using Tile = cute::Shape<cute::_128, cute::_128, cute::_128>;
using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;
using Rows = cutlass::layout::RowMajor;
using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm120, cutlass::arch::OpClassBlockScaledTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, float, Rows, 4, float, Rows, 4,
    cutlass::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm120, cutlass::arch::OpClassBlockScaledTensorOp, Input, Rows, 32, Input,
    cutlass::layout::ColumnMajor, 32, float, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<int(sizeof(Epilogue::SharedStorage))>,
    cutlass::gemm::collective::KernelScheduleAuto>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>>;

struct Operand {
  std::vector<float> values; // scaled
  cutlass::float_e2m1_t *packed;
  Factor *factors;
};

template <class Layout> Operand random_operand(int rows, int k, Layout layout) {
  const float magnitudes[] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6};
  std::vector<Factor> factors(cute::cosize(layout));
  for (Factor &factor : factors) factor = Factor(float(1 + next_random() % 3));
  std::vector<uint8_t> packed(size_t(rows) * k / 2);
  std::vector<float> values(size_t(rows) * k);
  for (size_t i = 0; i < values.size(); i++) {
    unsigned code = next_random() % 16;
    packed[i / 2] |= code << i % 2 * 4;
    values[i] = (code & 8 ? -1 : 1) * magnitudes[code & 7] * float(factors[layout(int(i / k), int(i % k), 0)]);
  }
  return {values, reinterpret_cast<cutlass::float_e2m1_t *>(upload(packed)), upload(factors)};
}

int main(int argc, char **argv) {
  if (argc != 4) return fprintf(stderr, "usage: gemm_nvfp4 M N K\n"), 2;
  int m = atoi(argv[1]), n = atoi(argv[2]), k = atoi(argv[3]);
  auto a_layout = Mainloop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFA(cute::make_shape(m, n, k, 1));
  auto b_layout = Mainloop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFB(cute::make_shape(m, n, k, 1));
  Operand a = random_operand(m, k, a_layout), b = random_operand(n, k, b_layout);
  float *d = zeros<float>(size_t(m) * n);
  auto stride = [](int64_t leading) { return cute::make_stride(leading, cute::_1{}, int64_t(0)); };
  Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm, {m, n, k, 1},
                            {a.packed, stride(k), b.packed, stride(k), a.factors, a_layout, b.factors, b_layout},
                            {{1.f, 0.f}, d, stride(n), d, stride(n)}};
  Gemm gemm;
  if (gemm.initialize(arguments) != cutlass::Status::kSuccess || gemm.run() != cutlass::Status::kSuccess)
    return fprintf(stderr, "launch failed\n"), 1;
  std::vector<float> result(size_t(m) * n);
  CHECK(cudaMemcpy(result.data(), d, result.size() * sizeof(float), cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < result.size(); i += 1 + result.size() / 70001) {
    double sum = 0;
    for (int j = 0; j < k; j++) sum += a.values[i / n * k + j] * b.values[i % n * k + j];
    if (sum != result[i]) return fprintf(stderr, "element %zu is %g, not %g\n", i, result[i], sum), 1;
  }
  return finish(d, result.size());
}
