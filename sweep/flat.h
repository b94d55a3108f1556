/* Finds the axes that made no difference. */
#pragma once

#include "sweep/runner.h"

/* For each workload, GPU and axis of config keys along which the time never moved, or stopped moving: adds a
 * warning that names the keys and the busiest unit to those rows, and to `summary`. */
void ws_note_flat_axes(WsSweepRun *run, WsWarnings *summary);
