/* What share of the instructions in cubins, programs or libraries does the emulator execute?
 *
 *     ninja -C build tests/instruction_coverage && build/tests/instruction_coverage FILE...
 *
 * Disassembling a whole framework takes hours. So instructions whose encodings differ only in registers,
 * offsets, immediates and control bits are counted together, and one of each kind is disassembled. */
#include "isa/cuda_tools.h"
#include "tracer/emulator/constants.h"

#include <stdio.h>

enum { ARCHES = 256 };

typedef struct {
  uint64_t kind; /* the key */
  uint64_t words[2], count;
} EncodingKind;

static uint32_t parameter_base(uint32_t arch) {
  return arch >= 100 ? 0x380 : arch >= 90 ? 0x210 : 0x160;
}

/* The opcode, the modifiers in bits 59 to 63 and 72 to 104, and which of the driver's constants it reads. */
static uint64_t kind_of(const uint64_t words[2], uint32_t arch) {
  uint64_t form = words[0] >> 9 & 7, constant = words[0] >> 38 & 0x1fffff;
  bool is_immediate = form == 2 || form == 4,
       is_drivers = (form == 3 || form == 5) && constant < parameter_base(arch);
  return (words[0] & 0xfff) | (words[1] >> 8 & 0x1ffffffff) << 12 |
         (is_immediate ? 0 : words[0] >> 59) << 45 | (is_drivers ? constant + 1 : 0) << 50;
}

static guint hash_kind(const void *kind) {
  return (guint)(*(const uint64_t *)kind * 0x9e3779b97f4a7c15U >> 32);
}

static void count_cubin(const WsCubin *cubin, GHashTable **kinds) {
  if (!*kinds)
    *kinds = g_hash_table_new_full(hash_kind, g_int64_equal, g_free, NULL);
  for (unsigned i = 0; i < cubin->sections->len; i++) {
    const WsSection *section = &g_array_index(cubin->sections, WsSection, i);
    for (uint64_t at = 0;
         section->data && g_str_has_prefix(section->name, ".text.") && at + 16 <= section->size; at += 16) {
      EncodingKind seen = {0};
      memcpy(seen.words, section->data + at, sizeof seen.words);
      seen.kind = kind_of(seen.words, cubin->arch);
      EncodingKind *kind = g_hash_table_lookup(*kinds, &seen);
      if (!kind)
        g_hash_table_add(*kinds, kind = g_memdup2(&seen, sizeof seen));
      kind->count++;
    }
  }
}

static gboolean report(uint32_t arch, GHashTable *table, GError **error) {
  guint count;
  g_autofree const EncodingKind **kinds =
      (const EncodingKind **)g_hash_table_get_keys_as_array(table, &count);
  GByteArray *code = g_byte_array_new();
  for (guint i = 0; i < count; i++)
    g_byte_array_append(code, (const guint8 *)kinds[i]->words, 16);
  g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(code);
  g_autofree char *target = g_strdup_printf("SM%u%s", arch, arch >= 90 ? "a" : "");
  g_autofree char *output =
      ws_cuda_tool_run((const char *[]){"nvdisasm", "-ndf", "-b", target, "/dev/stdin", NULL}, bytes, error);
  if (!output)
    return FALSE;
  g_autofree char *listing = g_strconcat(".section .text.all,\n", output, NULL);
  g_autoptr(WsDisassembly) disassembly = ws_disassembly_parse(listing);
  const GArray *lines = ws_disassembly_function(disassembly, "all")->lines;
  uint64_t total = 0, executed = 0;
  for (guint i = 0; i < count; i++)
    total += kinds[i]->count;
  for (guint i = 0; i < lines->len; i++) {
    const WsCodeLine *line = &g_array_index(lines, WsCodeLine, i);
    WsEmuOp op;
    ws_operation_decode(&op, line->text, 0, ws_vector_set(0), NULL, NULL);
    if (op.run != ws_run_unsupported &&
        ws_constants_are_known(arch, &(WsKernelInfo){.parameter_base = parameter_base(arch)}, &op))
      executed += kinds[line->pc / 16]->count;
    else
      printf("sm_%u lacks %" G_GUINT64_FORMAT " like %s\n", arch, kinds[line->pc / 16]->count, line->text);
  }
  printf("sm_%u: %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " instructions (%.5f%%), in %u kinds\n", arch,
         executed, total, 100.0 * (double)executed / (double)total, count);
  return TRUE;
}

int main(int argc, char **argv) {
  GHashTable *kinds[ARCHES] = {0};
  g_autoptr(GError) error = NULL;
  for (int i = 1; i < argc && !error; i++) {
    g_autoptr(GPtrArray) images = ws_cuda_extract_cubins(argv[i], &error);
    for (unsigned n = 0; images && n < images->len && !error; n++) {
      g_autoptr(WsCubin) cubin = ws_cubin_new(images->pdata[n], &error);
      if (cubin && cubin->arch >= 80)
        count_cubin(cubin, &kinds[cubin->arch]);
    }
  }
  for (uint32_t arch = 0; arch < ARCHES; arch++) {
    if (kinds[arch] && g_hash_table_size(kinds[arch]) && !error)
      report(arch, kinds[arch], &error);
    g_clear_pointer(&kinds[arch], g_hash_table_unref);
  }
  if (error)
    (void)fprintf(stderr, "%s\n", error->message);
  return error != NULL;
}
