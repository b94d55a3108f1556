/* libconfig loses the string that it was reading when it meets a syntax error. */
#pragma once

// NOLINTBEGIN(misc-definitions-in-headers): each target is one file
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
  return "leak:libconfig.so\n";
}

const char *__lsan_default_options(void);
const char *__lsan_default_options(void) {
  return "print_suppressions=0";
}
// NOLINTEND(misc-definitions-in-headers)
