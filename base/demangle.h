/* C++ names as people write them. */
#pragma once

/* The whole signature. A name that is not mangled is returned as it is. Free the result with g_free. */
char *ws_demangle(const char *name);
/* The same without the return type, the parameters and the namespaces. */
char *ws_short_name(const char *name);
