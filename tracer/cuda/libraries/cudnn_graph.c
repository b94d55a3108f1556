/* cuDNN's graph API, for a convolution that sums and a ReLU may follow. A descriptor is a table of
 * attributes. There are two engines: the first may use tensor cores for f32, and says so, and the second does
 * not. */
#include "tracer/cuda/libraries/cudnn.h"

/* cudnnBackendDescriptorType_t */
enum {
  ENGINE = 2,
  CONFIGURATION,
  HEURISTIC,
  FORWARD = 10,
  FILTER_GRADIENT,
  DATA_GRADIENT,
  POINTWISE,
  OPERATION_GRAPH = 15,
  TENSOR = 17
};
/* cudnnBackendAttributeName_t. An operation has its alpha, beta, convolution and three tensors in a row. */
enum {
  POINTWISE_MODE = 0,
  CONVOLUTION_MODE = 101,
  DILATIONS,
  STRIDES,
  PADDINGS = 105,
  HEURISTIC_GRAPH = 201,
  HEURISTIC_RESULTS,
  CONFIGURATION_ENGINE = 300,
  PLAN_CONFIGURATION = 401,
  OF_FORWARD = 700,
  OF_DATA_GRADIENT = 706,
  OF_FILTER_GRADIENT = 712,
  POINTWISE_SETTINGS = 750,
  POINTWISE_X,
  POINTWISE_B,
  POINTWISE_Y,
  POINTWISE_ALPHA_1,
  POINTWISE_ALPHA_2,
  GRAPH_OPERATIONS = 801,
  GRAPH_ENGINES,
  TENSOR_TYPE = 901,
  TENSOR_SIZES,
  TENSOR_STRIDES,
  TENSOR_ID = 906,
  TENSOR_IS_VIRTUAL,
  PACK_IDS = 1000,
  PACK_POINTERS,
  ENGINE_GRAPH = 1300,
  ENGINE_INDEX,
  ENGINE_NOTES = 1303
};
/* cudnnBackendAttributeType_t */
enum {
  TYPE_HANDLE,
  TYPE_BOOLEAN = 2,
  TYPE_INT64,
  TYPE_FLOAT,
  TYPE_DOUBLE,
  TYPE_POINTER,
  TYPE_NOTE = 11,
  TYPE_DESCRIPTOR = 15,
  TYPE_CHAR = 24
};
enum {
  ENGINES = 2,
  ADD = 0,
  IDENTITY = 21,
  RELU = 100,
  CROSS_CORRELATION = 1,
  TENSOR_CORE_NOTE = 0,
  KERNEL_CACHE = 34
};

/* Reference-counted. */
typedef struct {
  int type;
  GHashTable *attributes; /* DnnAttribute */
} DnnDescriptor;

typedef struct {
  int type;
  int64_t count;
  int64_t values[]; /* each widened; a descriptor's is a reference to it */
} DnnAttribute;

static unsigned bytes_of(int type) {
  if (type == TYPE_BOOLEAN || type == TYPE_CHAR)
    return 1;
  return type == TYPE_HANDLE || type == TYPE_INT64 || type == TYPE_DOUBLE || type == TYPE_POINTER ||
                 type == TYPE_DESCRIPTOR
             ? 8
             : 4;
}

static DnnDescriptor *descriptor_at(int64_t value) {
  return (DnnDescriptor *)(void *)ws_device_pointer((uint64_t)value);
}

static void clear_descriptor(void *descriptor) {
  g_hash_table_unref(((DnnDescriptor *)descriptor)->attributes);
}

static void free_attribute(void *data) {
  DnnAttribute *attribute = data;
  for (int64_t i = 0; attribute->type == TYPE_DESCRIPTOR && i < attribute->count; i++)
    if (attribute->values[i])
      g_rc_box_release_full(descriptor_at(attribute->values[i]), clear_descriptor);
  g_free(attribute);
}

WS_LIBRARY(cudnnBackendCreateDescriptor, (int, type), (DnnDescriptor **, descriptor)) {
  if (type > TENSOR && type != KERNEL_CACHE)
    ws_cuda_unsupported(
        "cuDNN's graphs of anything but a convolution, such as its attention (in PyTorch, choose "
        "SDPBackend.FLASH_ATTENTION or EFFICIENT_ATTENTION)");
  *descriptor = g_rc_box_new(DnnDescriptor);
  **descriptor = (DnnDescriptor){type, g_hash_table_new_full(NULL, NULL, NULL, free_attribute)};
  return 0;
}

WS_LIBRARY(cudnnBackendDestroyDescriptor, (DnnDescriptor *, descriptor)) {
  if (descriptor)
    g_rc_box_release_full(descriptor, clear_descriptor);
  return 0;
}

WS_LIBRARY(cudnnBackendSetAttribute, (DnnDescriptor *, descriptor), (int, name), (int, type),
           (int64_t, count), (const void *, values)) {
  if (!descriptor || count < 0 || (count && !values))
    return WS_DNN_BAD_PARAMETER;
  DnnAttribute *attribute = g_malloc(sizeof *attribute + (size_t)count * sizeof(int64_t));
  *attribute = (DnnAttribute){type, count};
  for (int64_t i = 0; i < count; i++) {
    attribute->values[i] =
        (int64_t)ws_little_endian((const uint8_t *)values + i * bytes_of(type), bytes_of(type));
    if (type == TYPE_DESCRIPTOR && attribute->values[i])
      (void)g_rc_box_acquire(descriptor_at(attribute->values[i]));
  }
  g_hash_table_insert(descriptor->attributes, ws_device_pointer((uint64_t)name), attribute);
  return 0;
}

/* One that was not set has no values. */
static const DnnAttribute *find(const DnnDescriptor *descriptor, int name) {
  static const DnnAttribute none;
  const DnnAttribute *attribute =
      descriptor ? g_hash_table_lookup(descriptor->attributes, ws_device_pointer((uint64_t)name)) : NULL;
  return attribute ? attribute : &none;
}

static int64_t number(const DnnDescriptor *descriptor, int name) {
  return find(descriptor, name)->count ? find(descriptor, name)->values[0] : 0;
}

static DnnDescriptor *child(const DnnDescriptor *descriptor, int name) {
  return find(descriptor, name)->type == TYPE_DESCRIPTOR ? descriptor_at(number(descriptor, name)) : NULL;
}

static double real(const DnnDescriptor *descriptor, int name, double otherwise) {
  const DnnAttribute *attribute = find(descriptor, name);
  return attribute->count ? ws_format_value(attribute->type == TYPE_FLOAT ? WS_F32 : WS_F64,
                                            (uint64_t)attribute->values[0])
                          : otherwise;
}

/* A descriptor is returned by filling in one that the program made. */
WS_LIBRARY(cudnnBackendGetAttribute, (const DnnDescriptor *, descriptor), (int, name), (int, type),
           (int64_t, room), (int64_t *, count), (uint8_t *, values)) {
  const DnnAttribute *attribute = find(descriptor, name);
  bool is_zero = !attribute->count && type == TYPE_INT64; /* as the size of a workspace is */
  WS_PUT(count, is_zero ? 1 : room && values ? MIN(room, attribute->count) : attribute->count);
  for (int64_t i = 0; values && i < MIN(room, attribute->count + is_zero); i++) {
    if (type != TYPE_DESCRIPTOR) {
      memcpy(values + i * bytes_of(type), &(int64_t){is_zero ? 0 : attribute->values[i]}, bytes_of(type));
      continue;
    }
    DnnDescriptor *target = ((DnnDescriptor **)(void *)values)[i];
    GHashTable *old = target->attributes;
    target->attributes = g_hash_table_ref(descriptor_at(attribute->values[i])->attributes);
    g_hash_table_unref(old);
  }
  return 0;
}

WS_LIBRARY(cudnnBackendFinalize, (DnnDescriptor *, descriptor)) {
  if (!descriptor)
    return WS_DNN_BAD_PARAMETER;
  if (descriptor->type == OPERATION_GRAPH)
    cudnnBackendSetAttribute_body(cuda, descriptor, GRAPH_ENGINES, TYPE_INT64, 1, &(int64_t){ENGINES});
  if (descriptor->type == ENGINE)
    cudnnBackendSetAttribute_body(cuda, descriptor, ENGINE_NOTES, TYPE_NOTE,
                                  !number(descriptor, ENGINE_INDEX), &(int){TENSOR_CORE_NOTE});
  if (descriptor->type != HEURISTIC)
    return 0;
  DnnDescriptor *configurations[ENGINES], *engine = NULL, *graph = child(descriptor, HEURISTIC_GRAPH);
  for (int64_t i = 0; i < ENGINES; i++) {
    cudnnBackendCreateDescriptor_body(cuda, ENGINE, &engine);
    cudnnBackendSetAttribute_body(cuda, engine, ENGINE_GRAPH, TYPE_DESCRIPTOR, 1, (void *)&graph);
    cudnnBackendSetAttribute_body(cuda, engine, ENGINE_INDEX, TYPE_INT64, 1, &i);
    cudnnBackendFinalize_body(cuda, engine);
    cudnnBackendCreateDescriptor_body(cuda, CONFIGURATION, &configurations[i]);
    cudnnBackendSetAttribute_body(cuda, configurations[i], CONFIGURATION_ENGINE, TYPE_DESCRIPTOR, 1,
                                  (void *)&engine);
    cudnnBackendDestroyDescriptor_body(cuda, engine);
  }
  cudnnBackendSetAttribute_body(cuda, descriptor, HEURISTIC_RESULTS, TYPE_DESCRIPTOR, ENGINES,
                                (void *)configurations);
  for (int i = 0; i < ENGINES; i++)
    cudnnBackendDestroyDescriptor_body(cuda, configurations[i]);
  return 0;
}

/* A virtual tensor has no address. */
static WsTensor tensor_of(const DnnDescriptor *operation, int name, const DnnDescriptor *pack) {
  const DnnDescriptor *descriptor = child(operation, name);
  const DnnAttribute *sizes = find(descriptor, TENSOR_SIZES), *strides = find(descriptor, TENSOR_STRIDES);
  const DnnAttribute *ids = find(pack, PACK_IDS), *pointers = find(pack, PACK_POINTERS);
  WsTensor tensor = {0, ws_dnn_format((int)number(descriptor, TENSOR_TYPE)),
                     (unsigned)MIN(MIN(sizes->count, strides->count), WS_MAX_RANK)};
  memcpy(tensor.sizes, sizes->values, tensor.rank * sizeof(int64_t));
  memcpy(tensor.strides, strides->values, tensor.rank * sizeof(int64_t));
  for (int64_t i = 0; !number(descriptor, TENSOR_IS_VIRTUAL) && i < MIN(ids->count, pointers->count); i++)
    tensor.address =
        ids->values[i] == number(descriptor, TENSOR_ID) ? (uint64_t)pointers->values[i] : tensor.address;
  return tensor;
}

static void read_axes(const DnnDescriptor *settings, int name, int64_t axes[3]) {
  const DnnAttribute *attribute = find(settings, name);
  for (int64_t i = 0; attribute->count <= 3 && i < attribute->count; i++)
    axes[3 - attribute->count + i] = attribute->values[i];
}

static WsConvolutionArguments convolution_of(const DnnDescriptor *operation, const DnnDescriptor *pack) {
  int first = operation->type == FORWARD         ? OF_FORWARD
              : operation->type == DATA_GRADIENT ? OF_DATA_GRADIENT
                                                 : OF_FILTER_GRADIENT;
  const DnnDescriptor *settings = child(operation, first + 2);
  WsConvolutionArguments convolution = {first == OF_FORWARD         ? WS_PASS_FORWARD
                                        : first == OF_DATA_GRADIENT ? WS_PASS_DATA_GRADIENT
                                                                    : WS_PASS_FILTER_GRADIENT,
                                        tensor_of(operation, first + 4, pack),
                                        tensor_of(operation, first + 3, pack),
                                        tensor_of(operation, first + 5, pack),
                                        .window = ws_dnn_unit_window(),
                                        .alpha = real(operation, first, 1),
                                        .beta = real(operation, first + 1, 0),
                                        .flips = number(settings, CONVOLUTION_MODE) != CROSS_CORRELATION};
  read_axes(settings, PADDINGS, convolution.window.padding);
  read_axes(settings, STRIDES, convolution.window.stride);
  read_axes(settings, DILATIONS, convolution.window.dilation);
  return convolution;
}

/* Makes the operation a part of the convolution's epilogue, if it can be. */
static bool fuse(WsConvolutionArguments *convolution, const DnnDescriptor *operation,
                 const DnnDescriptor *pack) {
  int64_t mode = number(child(operation, POINTWISE_SETTINGS), POINTWISE_MODE);
  if (operation->type != POINTWISE || convolution->pass != WS_PASS_FORWARD || convolution->rectifies ||
      real(operation, POINTWISE_ALPHA_1, 1) != 1 || (mode != ADD && mode != RELU && mode != IDENTITY))
    return false;
  convolution->y = tensor_of(operation, POINTWISE_Y, pack);
  convolution->rectifies = mode == RELU;
  if (mode != ADD)
    return true;
  WsTensor term = tensor_of(operation, POINTWISE_B, pack);
  double factor = real(operation, POINTWISE_ALPHA_2, 1);
  int64_t elements = ws_tensor_elements(&term);
  if (elements == ws_tensor_elements(&convolution->y) && !convolution->addend.address) {
    convolution->addend = term;
    convolution->beta = factor;
    return term.address;
  }
  bool is_bias = elements == convolution->y.sizes[1] && term.sizes[1] == elements && factor == 1 &&
                 !convolution->bias.address;
  convolution->bias = term;
  return is_bias && term.address;
}

WS_LIBRARY(cudnnBackendExecute, (const WsDnnHandle *, handle), (const DnnDescriptor *, plan),
           (const DnnDescriptor *, pack)) {
  static const char *const names[] = {"cudnnConvolutionForward", "cudnnConvolutionBackwardData",
                                      "cudnnConvolutionBackwardFilter"};
  const DnnDescriptor *engine = child(child(plan, PLAN_CONFIGURATION), CONFIGURATION_ENGINE);
  const DnnAttribute *operations = find(child(engine, ENGINE_GRAPH), GRAPH_OPERATIONS);
  if (!operations->count)
    return WS_DNN_BAD_PARAMETER;
  const DnnDescriptor *first = descriptor_at(operations->values[0]);
  bool known = first->type >= FORWARD && first->type <= DATA_GRADIENT;
  WsConvolutionArguments convolution = convolution_of(first, pack);
  for (int64_t i = 1; known && i < operations->count; i++)
    known = fuse(&convolution, descriptor_at(operations->values[i]), pack);
  if (!known)
    ws_cuda_unsupported("cudnnBackendExecute of more than a convolution with sums and a ReLU");
  convolution.allows_tf32 = !number(engine, ENGINE_INDEX);
  cuda->name = names[convolution.pass];
  return ws_dnn_convolve(cuda, handle, &convolution);
}
