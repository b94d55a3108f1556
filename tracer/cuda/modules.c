/* What a program registers at its start: fatbins, and the kernels and variables in them. */
#include "tracer/cuda/runtime.h"

#include "isa/cuda_tools.h"

#include <glib/gstdio.h>

enum { FATBIN_HEADER_BYTES = 16, KIND_CUBIN = 2 };
#define FLAG_ARCH_SPECIFIC 0x100000

/* A compressed cubin is left to cuobjdump, in a fatbin of its own. */
static GBytes *unpack(const uint8_t *fatbin, const uint8_t *entry, uint64_t entry_bytes, GError **error) {
  g_autoptr(GByteArray) single = g_byte_array_append(g_byte_array_new(), fatbin, 8);
  g_byte_array_append(g_byte_array_append(single, (const uint8_t *)&entry_bytes, 8), entry,
                      (unsigned)entry_bytes);
  g_autoptr(GBytes) bytes = g_bytes_new_static(single->data, single->len);
  g_autofree char *path = ws_cuda_tool_input(bytes, error);
  g_autoptr(GPtrArray) cubins = path ? ws_cuda_extract_cubins(path, error) : NULL;
  if (path)
    g_unlink(path);
  return cubins && cubins->len ? g_bytes_ref(cubins->pdata[0]) : NULL;
}

/* An entry has its kind at 0, its header's size at 4, its payload's at 8, the SM version at 28, flags at 40.
 */
static GBytes *choose_cubin(const uint8_t *fatbin, const WsGpu *gpu, GError **error) {
  const uint8_t *end = fatbin + FATBIN_HEADER_BYTES + ws_little_endian(fatbin + 8, 8), *best = NULL;
  g_autoptr(GString) found = g_string_new(NULL);
  uint32_t arch = gpu->gpu.arch;
  bool has_cubin = false;
  for (const uint8_t *entry = fatbin + FATBIN_HEADER_BYTES; entry < end;
       entry += ws_little_endian(entry + 4, 4) + ws_little_endian(entry + 8, 8)) {
    uint32_t version = ws_little_endian(entry + 28, 4);
    bool is_cubin = ws_little_endian(entry, 2) == KIND_CUBIN,
         specific = ws_little_endian(entry + 40, 8) & FLAG_ARCH_SPECIFIC;
    g_string_append_printf(found, "%s%s_%u%s", found->len ? ", " : "", is_cubin ? "sm" : "PTX for compute",
                           version, specific ? "a" : "");
    has_cubin |= is_cubin;
    if (is_cubin && (specific ? version == arch : ws_arch_runs(arch, version)) &&
        (!best || version + specific > ws_little_endian(best + 28, 4)))
      best = entry;
  }
  if (!has_cubin)
    ws_runtime_stop(
        "the program holds no machine code (only %s), and the tracer does not compile PTX. Rebuild it "
        "with nvcc -arch=sm_%u%s",
        found->str, arch, arch >= 90 ? "a" : "");
  if (!best)
    ws_runtime_stop("the program was built for another architecture (%s), but %s is sm_%u. Rebuild it with "
                    "nvcc -arch=sm_%u%s, or choose another --gpu",
                    found->str, gpu->name, arch, arch, arch >= 90 ? "a" : "");
  uint64_t header = ws_little_endian(best + 4, 4), payload = ws_little_endian(best + 8, 8);
  return memcmp(best + header, "\177ELF", 4) != 0 ? unpack(fatbin, best, header + payload, error)
                                                  : g_bytes_new(best + header, payload);
}

WsModule *ws_runtime_module(WsRuntime *runtime, WsFatbin *fatbin) {
  if (!fatbin->module) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) image = choose_cubin(fatbin->fatbin, &runtime->device.gpu, &error);
    fatbin->module = image ? ws_module_new(&runtime->device, image, &error) : NULL;
    if (!fatbin->module)
      ws_runtime_stop("cannot load the program's GPU code: %s", error ? error->message : "it holds no cubin");
  }
  return fatbin->module;
}

WsRegistered *ws_runtime_find(WsRuntime *runtime, const void *address) {
  return g_hash_table_lookup(runtime->registered, address);
}

static void add(WsFatbin *fatbin, const void *address, const char *name) {
  WS_ENTER;
  WsRegistered *registered = g_memdup2(&(WsRegistered){fatbin, name, -1, -1}, sizeof *registered);
  g_hash_table_insert(runtime->registered, (void *)address, registered);
  g_hash_table_insert(runtime->registered, registered, registered);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are NVIDIA's

/* The wrapper's second word points to the fatbin. */
WS_API(WsFatbin *, __cudaRegisterFatBinary, const uint8_t *const *wrapper) {
  return g_memdup2(&(WsFatbin){wrapper[1]}, sizeof(WsFatbin));
}

WS_API(void, __cudaRegisterFunction, WsFatbin *fatbin, const void *stub, const char *unused G_GNUC_UNUSED,
       const char *name) {
  add(fatbin, stub, name);
}

WS_API(void, __cudaRegisterVar, WsFatbin *fatbin, const void *shadow, const char *unused G_GNUC_UNUSED,
       const char *name) {
  add(fatbin, shadow, name);
}

WS_API(void, __cudaRegisterManagedVar, WsFatbin *fatbin, uint64_t *pointer, const char *unused G_GNUC_UNUSED,
       const char *name) {
  WS_ENTER;
  WsModule *module = ws_runtime_module(runtime, fatbin);
  *pointer = ws_module_address(module, ws_cubin_symbol(ws_module_cubin(module), name));
  add(fatbin, ws_device_pointer(*pointer), name);
}

WS_API(char, __cudaInitModule, void) {
  return 1;
}

WS_API(int, __cudaGetKernel, WsRegistered **kernel, const void *stub) {
  WS_ENTER;
  *kernel = ws_runtime_find(runtime, stub);
  return *kernel ? WS_CUDA_OK : ws_runtime_fail(runtime, WS_CUDA_INVALID_FUNCTION);
}

WS_API(int, cudaGetKernel, WsRegistered **kernel, const void *stub) {
  return __cudaGetKernel(kernel, stub);
}

WS_API_IDLE(__cudaRegisterFatBinaryEnd)
WS_API_IDLE(__cudaUnregisterFatBinary)
WS_API_IDLE(__cudaRegisterHostVar)

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
