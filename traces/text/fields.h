/* Takes blank-separated fields off a terminated line. A field that is missing or of the wrong kind sets
 * `bad`, so that a caller can read several and look once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const char *at; /* the start of a field, or the terminator */
  const char *end;
  bool bad;
} WsFields;

static inline bool ws_ends_field(char c) {
  return (unsigned char)c <= ' ';
}

/* Moves on to the next field, given where the present one stopped being read. */
static inline void ws_fields_advance(WsFields *fields, const char *stop) {
  fields->bad |= stop == fields->at || !ws_ends_field(*stop);
  while (*stop == ' ' || *stop == '\t')
    stop++;
  fields->at = stop;
}

static inline size_t ws_field_skip(WsFields *fields) {
  size_t length = 0;
  while (!ws_ends_field(fields->at[length]))
    length++;
  ws_fields_advance(fields, fields->at + length);
  return length;
}

/* With or without 0x. */
static inline uint64_t ws_field_hex(WsFields *fields) {
  if (fields->at[0] == '0' && (fields->at[1] | 0x20) == 'x')
    fields->at += 2;
  uint64_t value = 0;
  const char *c = fields->at;
  for (;; c++) {
    unsigned digit = (unsigned char)*c - (unsigned)'0', letter = ((unsigned char)*c | 0x20U) - 'a';
    if (digit > 9 && letter > 5)
      break;
    value = value << 4 | (digit > 9 ? letter + 10 : digit);
  }
  fields->bad |= c - fields->at > 16;
  ws_fields_advance(fields, c);
  return value;
}

/* Decimal; a negative number comes back in two's complement. */
static inline uint64_t ws_field_number(WsFields *fields) {
  bool negative = *fields->at == '-';
  fields->at += negative;
  uint64_t value = 0;
  const char *c = fields->at;
  for (unsigned digit = 0; (digit = (unsigned char)*c - (unsigned)'0') <= 9; c++)
    value = value * 10 + digit;
  fields->bad |= c - fields->at > 20;
  ws_fields_advance(fields, c);
  return negative ? -value : value;
}

static inline bool ws_field_is_number(const WsFields *fields) {
  return *fields->at == '-' || (*fields->at >= '0' && *fields->at <= '9');
}

static inline bool ws_fields_start_with(const WsFields *fields, const char *text, size_t length) {
  return (size_t)(fields->end - fields->at) >= length && memcmp(fields->at, text, length) == 0;
}
