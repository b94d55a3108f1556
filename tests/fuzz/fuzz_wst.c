#include "tests/fuzz/fuzz.h"
#include "traces/wst/format.h"

/* Checksums would stop every mutation at the door, so they are made to match. In the seeds, zstd has stored
 * most frames as they are. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree uint8_t *file = g_memdup2(data, size);
  WsWstFrame frame;
  for (size_t at = sizeof(WsWstHeader); at + sizeof frame <= size; at += sizeof frame + frame.packed_bytes) {
    memcpy(&frame, file + at, sizeof frame);
    if (frame.packed_bytes > size - at - sizeof frame)
      break;
    frame.checksum = ws_wst_checksum(at, &frame, file + at + sizeof frame);
    memcpy(file + at, &frame, sizeof frame);
  }
  g_autofree char *path = fuzz_file(file, size);
  g_free(fuzz_trace_at(path, NULL));
  unlink(path);
  return 0;
}
