/* NVTX ranges, through the interface by which NVTX's headers load a tool. Each launch is recorded with the
 * ranges that its thread has open. */
#include "tracer/cuda/api.h"

#include <wchar.h>

enum { EXPORT_TABLE_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

/* nvtxEventAttributes_t */
typedef struct {
  uint64_t look_and_payload[4];
  int32_t message_type;
  const void *message;
} NvtxAttributes;

typedef void (*NvtxFunction)(void);

typedef struct {
  size_t size;
  int (*get_functions)(int module, NvtxFunction ***table, unsigned *count);
} NvtxCallbacks;

static int depth_of(const GString *ranges) {
  int depth = 0;
  for (const char *at = ranges->str; (at = strchr(at, '\n')); at++)
    depth++;
  return depth;
}

static int push_text(const char *text) {
  WsCuda *cuda = ws_cuda_enter("nvtxRangePush", WS_FROM_LIBRARY);
  GString *ranges = cuda->thread->ranges;
  int depth = depth_of(ranges);
  size_t start = g_string_append_c(ranges, '\n')->len;
  g_strdelimit(g_string_append(ranges, text ? text : "")->str + start, "\n", ' ');
  return ws_cuda_leave(cuda, WS_FROM_LIBRARY, depth);
}

static int pop(void) {
  WsCuda *cuda = ws_cuda_enter("nvtxRangePop", WS_FROM_LIBRARY);
  GString *ranges = cuda->thread->ranges;
  const char *last = strrchr(ranges->str, '\n');
  return ws_cuda_leave(cuda, WS_FROM_LIBRARY,
                       last ? depth_of(g_string_truncate(ranges, (gsize)(last - ranges->str))) : -1);
}

static int push_wide(const wchar_t *wide) {
  g_autofree char *text = wide ? g_ucs4_to_utf8((const gunichar *)wide, -1, NULL, NULL, NULL) : NULL;
  return push_text(text);
}

static int push(const NvtxAttributes *attributes) {
  int type = attributes ? attributes->message_type : 0;
  return type == MESSAGE_WIDE
             ? push_wide(attributes->message)
             : push_text(type == MESSAGE_ASCII || type == MESSAGE_REGISTERED ? attributes->message : NULL);
}

/* A domain's handle is its name. CUB and Thrust put a range around each of their calls, which says nothing
 * that the kernel's name does not. */
static bool is_wanted(const char *domain) {
  return g_strcmp0(domain, "CCCL") != 0;
}

static int push_in_domain(const char *domain, const NvtxAttributes *attributes) {
  return is_wanted(domain) ? push(attributes) : 0;
}

static int pop_in_domain(const char *domain) {
  return is_wanted(domain) ? pop() : 0;
}

static const char *register_string(const char *domain G_GNUC_UNUSED, const char *text) {
  return g_intern_string(text);
}

WS_EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id));
int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
  static const struct {
    int module;
    unsigned slot;
    NvtxFunction function;
  } ours[] = {
      {MODULE_CORE, 8, (NvtxFunction)push},
      {MODULE_CORE, 9, (NvtxFunction)push_text},
      {MODULE_CORE, 10, (NvtxFunction)push_wide},
      {MODULE_CORE, 11, (NvtxFunction)pop},
      {MODULE_DOMAINS, 4, (NvtxFunction)push_in_domain},
      {MODULE_DOMAINS, 5, (NvtxFunction)pop_in_domain},
      {MODULE_DOMAINS, 10, (NvtxFunction)register_string},
      {MODULE_DOMAINS, 12, (NvtxFunction)g_intern_string},
  };
  const NvtxCallbacks *callbacks = get_table(EXPORT_TABLE_CALLBACKS);
  for (size_t i = 0; callbacks && i < G_N_ELEMENTS(ours); i++) {
    NvtxFunction **table = NULL;
    unsigned count = 0;
    if (callbacks->get_functions(ours[i].module, &table, &count) && ours[i].slot < count)
      *table[ours[i].slot] = ours[i].function;
  }
  return callbacks != NULL;
}
