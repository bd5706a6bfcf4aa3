/* Debian's runtime for clang 22 checks its stack frames, as in 128-bit division, and the C library
 * of Debian 12 lacks the two names that this needs. */
#include <stdint.h>

[[gnu::weak]] uintptr_t __stack_chk_guard = 0xFF0A0D00;

[[gnu::weak, noreturn]] void __stack_chk_fail() { __builtin_trap(); }
