/* The integer expressions of a hand-written kernel, evaluated for all lanes of a warp at once. */
#pragma once

#include "isa/instruction.h"

#define WS_MAX_EXPRESSION_TERMS 64

typedef struct {
  int64_t lanes[WS_LANES];
} WsLaneValues;

/* A constant, or an index among the variables that the evaluation is given. */
typedef struct {
  bool variable;
  int64_t value;
} WsNamedValue;

typedef gboolean WsNameResolver(const char *name, WsNamedValue *operand, void *data, GError **error);

typedef struct WsExpression WsExpression;

/* Free it with g_free(). */
WsExpression *ws_expression_parse(const char *text, WsNameResolver *resolve, void *data, GError **error);
bool ws_expression_is_constant(const WsExpression *expression);
/* Arithmetic wraps round. Fails if a lane in `mask` divides by zero. */
gboolean ws_expression_evaluate(const WsExpression *expression, const WsLaneValues *variables, uint32_t mask,
                                WsLaneValues *result, GError **error);
