/* The hash whose values .wst files and results files hold, and so must never change. Use xxHash for others.
 */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t ws_hash_word(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

static inline uint64_t ws_hash_bytes(uint64_t hash, const void *data, size_t size) {
  const char *bytes = data;
  uint64_t word = 0;
  hash = ws_hash_word(hash, size);
  for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
    memcpy(&word, bytes, sizeof word);
    hash = ws_hash_word(hash, word);
  }
  word = 0;
  if (size)
    memcpy(&word, bytes, size);
  return ws_hash_word(hash, word);
}
