/* Which options give which keys. Private to the importer. */
#pragma once

#include "hardware/accelsim/import.h"

/* The SM version, or 0 if the options do not tell. */
unsigned ws_accelsim_arch(WsAccelsimOptions *options);
/* Changes the import's `gpu` and `sources`, and marks the options that it uses. */
gboolean ws_accelsim_map(WsAccelsimOptions *options, WsAccelsimImport *import, GError **error);
