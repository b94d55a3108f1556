/* A result as a short summary for a terminal, warnings included. */
#pragma once

#include "sim/result.h"

#include <stdio.h>

void ws_report_text(FILE *out, const WsResult *result);
