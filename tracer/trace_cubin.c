#include "tracer/tracer.h"

#include "base/error.h"
#include "base/output_file.h"
#include "tracer/emulator/formats.h"
#include "traces/selection.h"
#include "traces/wst/writer.h"

#include <errno.h>

/* A buffer to save after the launch. */
typedef struct {
  const char *path;
  uint64_t address, bytes;
} SavedBuffer;

typedef struct {
  WsDevice device;
  WsWstWriter *writer;
  GArray *saved;
} CubinSession;

/* "zeros:BYTES", "in:FILE" or "out:BYTES:FILE". */
static gboolean make_buffer(CubinSession *session, const char *text, uint64_t *address, GError **error) {
  const char *rest = strchr(text, ':') + 1;
  g_autofree char *contents = NULL;
  char *end = NULL;
  gsize bytes = g_ascii_strtoull(rest, &end, 10);
  bool saves = g_str_has_prefix(text, "out:") && *end == ':';
  if (g_str_has_prefix(text, "in:") && !g_file_get_contents(rest, &contents, &bytes, error))
    return FALSE;
  if (!bytes || !(contents || saves || (g_str_has_prefix(text, "zeros:") && !*end)))
    return ws_fail(error, WS_ERROR_USAGE, "'%s' is no buffer: write zeros:BYTES, in:FILE or out:BYTES:FILE",
                   text);
  *address = ws_device_allocate(session->device.memory, bytes, WS_MEMORY_DEVICE);
  if (!*address)
    return ws_fail(error, WS_ERROR_INPUT, "'%s' does not fit in dram.capacity", text);
  ws_device_mark_written(session->device.memory, *address, bytes);
  if (contents)
    memcpy(ws_device_pointer(*address), contents, bytes);
  if (saves)
    g_array_append_vals(session->saved, &(SavedBuffer){end + 1, *address, bytes}, 1);
  return saves ||
         ws_wst_writer_add(session->writer, &(WsCommand){WS_COMMAND_COPY, NULL, *address, bytes}, error);
}

static bool read_real(const char *text, unsigned size, uint64_t *value) {
  char *end = NULL;
  double real = g_ascii_strtod(text, &end);
  WsFormat format = size == 8 ? WS_F64 : size == 4 ? WS_F32 : WS_F16;
  *value = format == WS_F64 ? ws_double_bits(real) : ws_format_round(format, real, WS_NEAREST, false);
  return !*end && ws_format_bits(format) == 8 * size && isfinite(ws_format_value(format, *value));
}

/* It may be signed or unsigned. */
static bool read_integer(const char *text, unsigned size, uint64_t *value) {
  char *end = NULL;
  bool negative = *text == '-';
  errno = 0;
  *value = negative ? (uint64_t)g_ascii_strtoll(text, &end, 0) : g_ascii_strtoull(text, &end, 0);
  return *text && !*end && !errno && ws_extend(*value, 8 * size, negative) == *value;
}

static gboolean read_argument(CubinSession *session, const char *text, unsigned size, uint64_t *value,
                              GError **error) {
  bool is_buffer = strchr(text, ':');
  if (is_buffer && size == sizeof *value)
    return make_buffer(session, text, value, error);
  return (!is_buffer && size <= sizeof *value &&
          (strchr(text, '.') ? read_real : read_integer)(text, size, value)) ||
         ws_fail(
             error, WS_ERROR_USAGE,
             "'%s' does not fit a parameter of %u bytes. Write a number that does, as 42 or 0.5, or for a "
             "pointer zeros:BYTES, in:FILE or out:BYTES:FILE",
             text, size);
}

static const char *choose_kernel(const WsCubin *cubin, const WsOpenOptions *chosen, GError **error) {
  g_autoptr(WsSelection) selection = ws_selection_new(chosen, error);
  g_autoptr(GString) names = g_string_new(NULL);
  const char *name = NULL;
  unsigned matches = 0;
  for (unsigned i = 0; selection && i < cubin->symbols->len; i++) {
    const WsSymbol *symbol = &g_array_index(cubin->symbols, WsSymbol, i);
    if (symbol->is_kernel)
      g_string_append_printf(names, " %s", symbol->name);
    if (symbol->is_kernel && ws_selection_take(selection, symbol->name)) {
      name = symbol->name;
      matches++;
    }
  }
  if (selection && matches != 1)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "choose one kernel with --kernel; the cubin has:%.2000s",
                names->str);
  return matches == 1 ? name : NULL;
}

static gboolean run_kernel(CubinSession *session, WsEmulation emulation, const WsKernelInfo *info,
                           char **arguments, GError **error) {
  if (g_strv_length(arguments) != info->parameters->len)
    return ws_fail(error, WS_ERROR_USAGE, "kernel %.300s takes %u arguments, not %u; give each with --arg",
                   emulation.launch.name, info->parameters->len, g_strv_length(arguments));
  g_autofree uint8_t *parameters = g_malloc0(info->parameter_bytes + 1);
  for (unsigned i = 0; arguments[i]; i++) {
    WsParameter parameter = g_array_index(info->parameters, WsParameter, i);
    uint64_t value = 0;
    if (!read_argument(session, arguments[i], parameter.size, &value, error))
      return FALSE;
    if (parameter.offset + parameter.size <= info->parameter_bytes)
      memcpy(parameters + parameter.offset, &value, parameter.size);
  }
  emulation.parameters = parameters;
  if (!emulation.launch.block.x)
    memcpy(&emulation.launch.block, info->block, sizeof info->block);
  g_autoptr(WsKernel) kernel = NULL;
  if (!ws_emulate(&emulation, &kernel, error) ||
      !ws_wst_writer_add(session->writer, &(WsCommand){WS_COMMAND_KERNEL, kernel}, error))
    return FALSE;
  for (unsigned i = 0; i < session->saved->len; i++) {
    SavedBuffer saved = g_array_index(session->saved, SavedBuffer, i);
    if (!ws_write_file(saved.path, ws_device_pointer(saved.address), saved.bytes, error))
      return FALSE;
  }
  return ws_wst_writer_finish(session->writer, session->device.warnings, error);
}

gboolean ws_trace_cubin(const WsTraceRequest *request, const WsCubinLaunch *launch, const char *output,
                        GError **error) {
  g_autoptr(GMappedFile) file = g_mapped_file_new(launch->path, FALSE, error);
  g_autoptr(WsDeviceMemory) memory = file ? ws_device_memory_new(request->gpu->dram.capacity, error) : NULL;
  g_autoptr(WsWstWriter) writer = memory ? ws_wst_writer_new(output, error) : NULL;
  if (!writer)
    return FALSE;
  if (request->options.emulator.check)
    ws_device_track_writes(memory);
  g_autoptr(GArray) saved = g_array_new(FALSE, FALSE, sizeof(SavedBuffer));
  g_autoptr(GBytes) image = g_mapped_file_get_bytes(file);
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  CubinSession session = {{*request->gpu, request->options.emulator, memory, WS_DEFAULT_STACK_BYTES,
                           .hazards = request->hazards, .warnings = warnings},
                          writer,
                          saved};
  g_autoptr(WsModule) module = ws_module_new(&session.device, image, error);
  if (!module) {
    g_prefix_error(error, "%s: ", launch->path);
    return FALSE;
  }
  const WsCubin *cubin = ws_module_cubin(module);
  WsEmulation emulation = {module, launch->launch};
  emulation.launch.id = 1;
  emulation.sample = request->options.sample;
  emulation.launch.name = choose_kernel(cubin, &request->chosen, error);
  WsKernelInfo info;
  if (!emulation.launch.name)
    return FALSE;
  if (!ws_arch_runs(request->gpu->gpu.arch, cubin->arch) ||
      !ws_cubin_kernel(cubin, emulation.launch.name, &info))
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s was built for sm_%u, but %s is sm_%u. Rebuild it, or choose another --gpu",
                   launch->path, cubin->arch, request->gpu->name, request->gpu->gpu.arch);
  gboolean done =
      run_kernel(&session, emulation, &info, launch->arguments ? launch->arguments : (char *[]){NULL}, error);
  ws_kernel_info_clear(&info);
  return done;
}
