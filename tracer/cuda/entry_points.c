/* Finding a driver function by its name, and refusing the driver's private tables. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "tracer/cuda/api.h"

#include <dlfcn.h>
#include <execinfo.h>

enum { PER_THREAD_FLAG = 2, SYMBOL_NOT_FOUND = 1, NEWEST_FORM = 4, DEEPEST_CALLER = 64 };

void *ws_cuda_entry_point(const char *name, unsigned major) {
  void *library = dlopen(major == 12 ? "libcudart.so.12" : "libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library && strstr(name, "cu") ? dlsym(library, name) : NULL;
}

/* The release from which a name means this form of its function. Those not listed are older than 11.3. */
static int first_release(const char *symbol) {
  static const struct {
    const char *symbol;
    int release;
  } forms[] = {
      {"cuCtxCreate_v3", 11040},
      {"cuCtxCreate_v4", 12050},
      {"cuGetProcAddress_v2", 12000},
      {"cuGraphExecUpdate_v2", 12000},
      {"cuGraphAddDependencies_v2", 12030},
      {"cuGraphAddNode_v2", 12030},
      {"cuGraphGetEdges_v2", 12030},
      {"cuGraphNodeGetDependencies_v2", 12030},
      {"cuGraphNodeGetDependentNodes_v2", 12030},
      {"cuGraphRemoveDependencies_v2", 12030},
      {"cuStreamGetCaptureInfo_v3", 12030},
      {"cuStreamUpdateCaptureDependencies_v2", 12030},
      {"cuStreamGetCtx_v2", 12050},
      {"cuMemcpyBatchAsync_v2", 13000},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
    if (g_str_equal(forms[i].symbol, symbol))
      return forms[i].release;
  return 0;
}

static void *find(const char *name, int release, bool per_thread) {
  for (int form = NEWEST_FORM; form > 0 && !g_str_has_prefix(name, "cuda"); form--) {
    g_autofree char *symbol = form > 1 ? g_strdup_printf("%s_v%d", name, form) : g_strdup(name);
    g_autofree char *variant = g_strconcat(symbol, per_thread ? "_ptsz" : "", NULL);
    void *function = first_release(symbol) <= release ? ws_cuda_entry_point(variant, 0) : NULL;
    if (function)
      return function;
  }
  return NULL;
}

WS_BOTH(cudaGetDriverEntryPointByVersion, cuGetProcAddress_v2, (const char *, name), (void **, function),
        (int, release), (uint64_t, flags), (int *, outcome)) {
  if (!name || !function)
    return WS_CUDA_INVALID_VALUE;
  *function = find(name, release, flags & PER_THREAD_FLAG || (!flags && cuda->per_thread));
  WS_PUT(outcome, *function ? 0 : SYMBOL_NOT_FOUND);
  return WS_CUDA_OK;
}

WS_DRIVER(cuGetProcAddress, (const char *, name), (void **, function), (int, release), (uint64_t, flags)) {
  int status = cudaGetDriverEntryPointByVersion_body(cuda, name, function, release, flags, NULL);
  return status || *function ? status : WS_CUDA_NOT_FOUND;
}

WS_RUNTIME(cudaGetDriverEntryPoint, (const char *, name), (void **, function), (uint64_t, flags),
           (int *, outcome)) {
  return cudaGetDriverEntryPointByVersion_body(cuda, name, function, WS_CUDA_VERSION, flags, outcome);
}

/* The library that is calling us, and the function by which the program entered it if that is known. */
static Dl_info find_caller(void) {
  void *frames[DEEPEST_CALLER];
  Dl_info own = {0}, caller = {0}, frame;
  dladdr((void *)find_caller, &own);
  for (int i = 0, count = backtrace(frames, DEEPEST_CALLER); i < count; i++) {
    if (!dladdr(frames[i], &frame) || frame.dli_fbase == own.dli_fbase)
      continue;
    if (!caller.dli_fbase || (frame.dli_fbase == caller.dli_fbase && frame.dli_sname))
      caller = frame;
  }
  return caller;
}

/* NVIDIA's own runtime asks for these tables first, so a copy of it is running that we could not redirect. */
WS_BOTH(cudaGetExportTable, cuGetExportTable, WS_NOTHING) {
  static const char *const libraries[][2] = {{"libcufft", "cuFFT"},
                                             {"libcusolver", "cuSOLVER"},
                                             {"libcusparse", "cuSPARSE"},
                                             {"libnccl", "NCCL"},
                                             {"libcurand", "cuRAND's host API"},
                                             {"libcudss", "cuDSS"},
                                             {"libcutensor", "cuTENSOR"},
                                             {"libnpp", "NPP"},
                                             {"libcufile", "cuFile"},
                                             {"libnvjpeg", "nvJPEG"},
                                             {"libnvinfer", "TensorRT"},
                                             {"libcublas", "cuBLAS"},
                                             {"libcudnn", "cuDNN"}};
  Dl_info caller = find_caller();
  g_autofree char *file = g_path_get_basename(caller.dli_fname ? caller.dli_fname : "the program");
  /* The compilers, the profiler and a real driver's NVML do without. */
  if (g_str_has_prefix(file, "libnvidia-ml") || g_str_has_prefix(file, "libnvrtc") ||
      g_str_has_prefix(file, "libnvJitLink") || g_str_has_prefix(file, "libcupti"))
    return WS_CUDA_NOT_SUPPORTED;
  for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
    if (g_str_has_prefix(file, libraries[i][0]))
      ws_cuda_unsupported(g_strdup_printf("%s of %s, which needs a real driver",
                                          caller.dli_sname ? caller.dli_sname : "a call", libraries[i][1]));
  ws_stop_program(
      "%s has NVIDIA's static CUDA runtime inside and is stripped, or it has a static copy of a library such "
      "as cuBLAS. Link it with nvcc -cudart shared and the shared libraries, or do not strip it",
      file);
}
