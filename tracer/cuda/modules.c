/* Code: what a program registers at its start, and the modules and libraries that it loads or links. */
#include "tracer/cuda/api.h"

#include "base/error.h"
#include "tracer/device/code.h"

#define WRAPPER_MAGIC 0x466243b1U

/* CUjit_option */
enum { JIT_INFO_LOG = 3, JIT_ERROR_LOG = 5 };

static WsEntry *add(WsCuda *cuda, WsImage *image, const void *address, const char *name) {
  WsEntry *entry = ws_image_entry(image, name);
  g_hash_table_insert(cuda->entries, entry, entry);
  if (address)
    g_hash_table_insert(cuda->entries, (void *)address, entry);
  return entry;
}

/* nvcc hands over a fatbin in a wrapper, whose second word points to it. */
static const void *unwrap(const void *code) {
  return strncmp(code, (const char *)&(uint32_t){WRAPPER_MAGIC}, sizeof(uint32_t))
             ? code
             : ((const void *const *)code)[1];
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are NVIDIA's

WS_EXPORT WsImage *__cudaRegisterFatBinary(const void *wrapper);
WsImage *__cudaRegisterFatBinary(const void *wrapper) {
  const void *fatbin = unwrap(wrapper);
  return ws_image_new(g_bytes_new_static(fatbin, ws_code_bytes(fatbin)));
}

WS_RUNTIME(__cudaRegisterFunction, (WsImage *, image), (const void *, address), (const char *, unused),
           (const char *, name)) {
  add(cuda, image, address, name);
  return WS_CUDA_OK;
}
WS_ALSO(__cudaRegisterVar, __cudaRegisterFunction)

WS_RUNTIME(__cudaRegisterManagedVar, (WsImage *, image), (uint64_t *, pointer), (const char *, unused),
           (const char *, name)) {
  uint64_t bytes = 0;
  image->has_managed = true;
  if (ws_entry_variable(&cuda->context, add(cuda, image, NULL, name), pointer, &bytes))
    add(cuda, image, ws_device_pointer(*pointer), name);
  return WS_CUDA_OK;
}

WS_EXPORT char __cudaInitModule(void);
char __cudaInitModule(void) {
  return 1;
}

WS_IDLE(__cudaRegisterFatBinaryEnd)
WS_IDLE(__cudaUnregisterFatBinary)
WS_IDLE(__cudaRegisterHostVar)
WS_IDLE(__cudaRegisterUnifiedTable)

WS_BOTH(cudaGetKernel, cuKernelGetFunction, (WsEntry **, kernel), (const void *, function)) {
  return ws_cuda_entry(cuda, function) ? WS_GIVE(kernel, ws_cuda_entry(cuda, function))
                                       : WS_CUDA_INVALID_FUNCTION;
}
WS_ALSO(__cudaGetKernel, cudaGetKernel)
WS_ALSO(cudaGetFuncBySymbol, cudaGetKernel)

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

WS_RUNTIME(cudaGetSymbolAddress, (uint64_t *, address), (const void *, symbol)) {
  return ws_entry_variable(&cuda->context, ws_cuda_entry(cuda, symbol), address, NULL)
             ? WS_CUDA_OK
             : WS_CUDA_INVALID_SYMBOL;
}

WS_RUNTIME(cudaGetSymbolSize, (uint64_t *, bytes), (const void *, symbol)) {
  return ws_entry_variable(&cuda->context, ws_cuda_entry(cuda, symbol), NULL, bytes) ? WS_CUDA_OK
                                                                                     : WS_CUDA_INVALID_SYMBOL;
}

/* The options of the JIT compiler, of which only the logs matter here. Each is followed by its size. */
typedef struct {
  unsigned count;
  const int *keys;
  void **values;
} JitOptions;

static void write_log(JitOptions options, int key, const char *text) {
  char *log = NULL;
  size_t size = 0;
  for (unsigned i = 0; i < options.count; i++) {
    log = options.keys[i] == key ? options.values[i] : log;
    size = options.keys[i] == key + 1 ? (uint32_t)(uintptr_t)options.values[i] : size;
  }
  if (log)
    g_strlcpy(log, text, size);
}

/* Bad code is the program's to handle, and it may have other code to try. Code that is merely not for this
 * GPU ends it, with the remedy. */
static WsStatus report(WsCuda *cuda, JitOptions options, const GError *error) {
  write_log(options, JIT_INFO_LOG, "");
  write_log(options, JIT_ERROR_LOG, error ? error->message : "");
  if (!error)
    return WS_CUDA_OK;
  if (error->code == WS_ERROR_UNSUPPORTED)
    ws_stop_program("cannot load the program's GPU code: %s", error->message);
  g_printerr("warpsim: warning: %s failed: %s\n", cuda->name, error->message);
  return g_str_has_prefix(error->message, "ptxas") ? WS_CUDA_INVALID_PTX : WS_CUDA_INVALID_IMAGE;
}

static WsStatus load(WsCuda *cuda, WsImage **image, GBytes *code, JitOptions options) {
  g_autoptr(GError) error = NULL;
  if (!code)
    return WS_CUDA_FILE_NOT_FOUND;
  *image = ws_image_new(code);
  ws_image_load(&cuda->context, *image, &error);
  return report(cuda, options, error);
}

static GBytes *read_file(const char *path) {
  char *contents = NULL;
  gsize size = 0;
  return path && g_file_get_contents(path, &contents, &size, NULL) ? g_bytes_new_take(contents, size + 1)
                                                                   : NULL;
}

WS_DRIVER(cuModuleLoadDataEx, (WsImage **, image), (const void *, code), (unsigned, count),
          (const int *, keys), (void **, values)) {
  if (!image || !code)
    return WS_CUDA_INVALID_VALUE;
  return load(cuda, image, g_bytes_new(unwrap(code), ws_code_bytes(unwrap(code))),
              (JitOptions){count, keys, values});
}

WS_DRIVER(cuModuleLoadData, (WsImage **, image), (const void *, code)) {
  return cuModuleLoadDataEx_body(cuda, image, code, 0, NULL, NULL);
}
WS_ALSO(cuModuleLoadFatBinary, cuModuleLoadData)

WS_BOTH(cudaLibraryLoadData, cuLibraryLoadData, (WsImage **, image), (const void *, code),
        (const int *, keys), (void **, values), (unsigned, count)) {
  return cuModuleLoadDataEx_body(cuda, image, code, count, keys, values);
}

WS_BOTH(cudaLibraryLoadFromFile, cuLibraryLoadFromFile, (WsImage **, image), (const char *, path),
        (const int *, keys), (void **, values), (unsigned, count)) {
  return load(cuda, image, read_file(path), (JitOptions){count, keys, values});
}

WS_DRIVER(cuModuleLoad, (WsImage **, image), (const char *, path)) {
  return load(cuda, image, read_file(path), (JitOptions){0});
}

WS_BOTH(cudaLibraryUnload, cuLibraryUnload, (WsImage *, image)) {
  if (!image)
    return WS_CUDA_INVALID_HANDLE;
  ws_image_unload(&cuda->context, image);
  return WS_CUDA_OK;
}
WS_ALSO(cuModuleUnload, cuLibraryUnload)

WS_DRIVER(cuLibraryGetModule, (WsImage **, module), (WsImage *, library)) {
  return WS_GIVE(module, library);
}

WS_BOTH(cudaLibraryGetKernel, cuLibraryGetKernel, (WsEntry **, kernel), (WsImage *, image),
        (const char *, name)) {
  if (!image || !name)
    return WS_CUDA_INVALID_VALUE;
  return ws_entry_load(&cuda->context, ws_image_entry(image, name))
             ? WS_GIVE(kernel, add(cuda, image, NULL, name))
             : WS_CUDA_NOT_FOUND;
}
WS_ALSO(cuModuleGetFunction, cuLibraryGetKernel)

WS_BOTH(cudaLibraryGetGlobal, cuLibraryGetGlobal, (uint64_t *, address), (uint64_t *, bytes),
        (WsImage *, image), (const char *, name)) {
  if (!image || !name)
    return WS_CUDA_INVALID_VALUE;
  return ws_entry_variable(&cuda->context, ws_image_entry(image, name), address, bytes) ? WS_CUDA_OK
                                                                                        : WS_CUDA_NOT_FOUND;
}
WS_ALSO(cuModuleGetGlobal_v2, cuLibraryGetGlobal)
WS_ALSO(cuLibraryGetManaged, cuLibraryGetGlobal)
WS_ALSO(cudaLibraryGetManaged, cudaLibraryGetGlobal)

/* Fills in up to `room` of the image's kernels, and returns the count of all. */
static unsigned list_kernels(WsCuda *cuda, WsImage *image, WsEntry **kernels, unsigned room) {
  const GArray *symbols = ws_module_cubin(ws_image_module(&cuda->context, image))->symbols;
  unsigned count = 0;
  for (unsigned i = 0; i < symbols->len; i++) {
    const WsSymbol *symbol = &g_array_index(symbols, WsSymbol, i);
    if (symbol->is_kernel && count++ < room)
      kernels[count - 1] = add(cuda, image, NULL, symbol->name);
  }
  return count;
}

WS_BOTH(cudaLibraryGetKernelCount, cuLibraryGetKernelCount, (unsigned *, count), (WsImage *, image)) {
  return WS_GIVE(count, list_kernels(cuda, image, NULL, 0));
}
WS_ALSO(cuModuleGetFunctionCount, cuLibraryGetKernelCount)

WS_BOTH(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels, (WsEntry **, kernels), (unsigned, room),
        (WsImage *, image)) {
  list_kernels(cuda, image, kernels, room);
  return WS_CUDA_OK;
}
WS_ALSO(cuModuleEnumerateFunctions, cuLibraryEnumerateKernels)

/* A CUlinkState. */
typedef struct {
  JitOptions options;
  GPtrArray *cubins;
  GBytes *linked;
} LinkState;

enum { INPUT_LIBRARY = 4 };

WS_DRIVER(cuLinkCreate_v2, (unsigned, count), (const int *, keys), (void **, values), (LinkState **, state)) {
  LinkState made = {{count, keys, values}, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
  return WS_GIVE(state, g_memdup2(&made, sizeof made));
}

static WsStatus add_input(WsCuda *cuda, LinkState *state, int type, GBytes *code) {
  /* The one library that programs link is cudadevrt, whose routines the emulator has itself. */
  if (!code || type == INPUT_LIBRARY)
    return code ? WS_CUDA_OK : WS_CUDA_FILE_NOT_FOUND;
  g_autoptr(GError) error = NULL;
  WsDevice *device = &cuda->context.device;
  GBytes *cubin = ws_code_for_gpu(code, &device->gpu, true, device->warnings, &error);
  if (cubin)
    g_ptr_array_add(state->cubins, cubin);
  return report(cuda, state->options, error);
}

WS_DRIVER(cuLinkAddData_v2, (LinkState *, state), (int, type), (const void *, data), (size_t, size)) {
  g_autoptr(GBytes) code = g_bytes_new(data, size);
  return add_input(cuda, state, type, code);
}

WS_DRIVER(cuLinkAddFile_v2, (LinkState *, state), (int, type), (const char *, path)) {
  g_autoptr(GBytes) code = read_file(path);
  return add_input(cuda, state, type, code);
}

WS_DRIVER(cuLinkComplete, (LinkState *, state), (const void **, cubin), (size_t *, size)) {
  g_autoptr(GError) error = NULL;
  g_bytes_unref(state->linked);
  state->linked = ws_code_link(state->cubins, &cuda->context.device.gpu, &error);
  if (state->linked)
    *cubin = g_bytes_get_data(state->linked, size);
  return report(cuda, state->options, error);
}

WS_DRIVER(cuLinkDestroy, (LinkState *, state)) {
  g_ptr_array_unref(state->cubins);
  g_bytes_unref(state->linked);
  g_free(state);
  return WS_CUDA_OK;
}
