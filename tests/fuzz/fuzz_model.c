/* Any stream that passes the readers' checks, however senseless, ends in a result or an error. */
#include "tests/builder.h"
#include "tests/fuzz/fuzz.h"

static const char *const code[] = {
    "FFMA R0, R1, R2, c[0x0][0x210]",
    "BRA 0x0",
    "NANOSLEEP R0",
    "SHFL.BFLY PT, R1, R1, 0x1, 0x1f",
    "LDC R6, c[0x3][R0]",
    "LD.E.128 R4, [R2.64]",
    "ST.E.STRONG.GPU [R2.64], R4",
    "ATOM.E.ADD PT, R1, [R2.64], R5",
    "LDSM.16.M88.4 R8, [R0]",
    "STAS [R2.64], R4",
    "MEMBAR.SC.GPU",
    "LDGSTS.E.128 [R0], [R2.64]",
    "LDGDEPBAR",
    "DEPBAR.LE SB0, 0x1",
    "ARRIVES.LDGSTSBAR.64.ARVCNT [UR4]",
    "BAR.SYNC 0x0",
    "BAR.ARV 0x1, 0x40",
    "UCGABAR_ARV",
    "UCGABAR_WAIT",
    "SYNCS.EXCH.64 URZ, [UR4], UR6",
    "SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0",
    "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R0",
    "@P0 EXIT",
    "UTMALDG.2D [UR8], [UR4]",
    "UTMALDG.2D.2CTA [UR8], [UR4]",
    "UTMASTG.2D [UR8], [UR4]",
    "UTMAREDG.2D.ADD [UR8], [UR4]",
    "UTMAPF.L2.2D [UR8], [UR4]",
    "USETMAXREG.DEALLOC.CTAPOOL 0x18",
    "USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0x28",
    "HGMMA.64x16x16.F32 R24, gdesc[UR4], R24, gsb0",
    "WARPGROUP.DEPBAR.LE gsb0, 0x0",
    "UTCHMMA.2CTA gdesc[UR4], gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UPT",
    "UTCCP.T.S tmem[UR4], gdesc[UR6]",
    "UTCBAR [UR4], URZ",
    "UTCATOMSWS.FIND_AND_SET.ALIGN UP0, UR4, UR4",
    "LDTM.x32 R0, tmem[UR4]"};

enum { MOST_WORDS = 12, HEAD_BYTES = 3 };

/* Most payloads that mean anything hold small numbers, or a rank in their top byte. */
static uint32_t word_from(uint8_t byte) {
  static const uint32_t scales[] = {1, 1, 1, 1, 128, 256, 1U << WS_RANK_SHIFT, -1U};
  return (byte & 31) * scales[byte >> 5];
}

static WsKernel *empty_kernel(void) {
  Builder builder = builder_new(1, 1);
  for (size_t i = 0; i < G_N_ELEMENTS(code); i++)
    declare(&builder, code[i], NULL);
  return finish(&builder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static WsKernel *table;
  static WsGpu gpu;
  if (!table) {
    table = empty_kernel();
    gpu = test_gpu("sm.count=2 sm.max_ctas=2 sm.max_warps=12 l2.size=64KiB l2.slices=2 dram.channels=2 "
                   "tcgen05.enabled=true");
  }
  Builder builder = builder_new(4, 5);
  ws_recorder_launch(builder.recorder)->cluster.x = 1 + size % 2;
  for (uint32_t i = 0; i < table->instruction_count; i++)
    ws_recorder_add_instruction(builder.recorder, &table->instructions[i]);
  for (size_t at = 0; at + HEAD_BYTES + MOST_WORDS <= MIN(size, 1024);) {
    uint32_t payload[MOST_WORDS];
    WsRecord record = {.index = data[at] % G_N_ELEMENTS(code), .count = 1, .payload = payload};
    uint32_t warps = data[at + 1];
    record.payload_words = data[at + 2] % (MOST_WORDS + 1);
    record.mask = builder.mask = warps & 32 ? 5 : WS_ALL_LANES;
    builder.only_cta = warps & 128 ? warps >> 6 & 1 : UINT32_MAX;
    at += HEAD_BYTES;
    for (uint32_t i = 0; i < record.payload_words; i++)
      payload[i] = word_from(data[at++]);
    bool valid = record.payload_words && ws_payload_is_valid(table, &record);
    play(&builder, warps, record.index, valid ? payload : NULL, valid ? record.payload_words * 4 : 0);
  }
  g_autoptr(WsKernel) kernel = finish(&builder);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsResult) result =
      try_run(&gpu, kernel, (WsRunOptions){.detail = size & 2, .timeline_spans = 99}, &error);
  g_assert_true(result ? result->total.counters.warp_instructions == kernel->warp_instructions
                       : error != NULL);
  return 0;
}
