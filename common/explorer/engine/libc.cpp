// The rest of the C library, as far as it allocates, touches the program's memory, prints or ends
// it.
#include "run.hpp"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static void *copy(Code code, void *to, const void *from, size_t size)
{
    plain_access(code, from, size, false);
    plain_access(code, to, size, true);
    return std::memmove(to, from, size);
}

static void *fill(Code code, void *to, int byte, size_t size)
{
    plain_access(code, to, size, true);
    return std::memset(to, byte, size);
}

// Two threads' lines can come out in either order, so for --outputs each is an event.
int print(Code code, bool is_stdout, const char *text, size_t size)
{
    if (!is_stdout || !settings.orders_output)
        return int(size);
    update_cell(code, hidden_cell(Address(&run)), RELAXED, add_row({"print", code}),
                [](Value) { return Reaction{0}; });
    self->progress.effects++;
    run.output.append(text, size);
    return int(size);
}

static int print_formatted(Code code, FILE *stream, const char *format, va_list arguments)
{
    access_for_format(code, format, arguments);
    if (stream != stdout || !settings.orders_output)
        return std::vsnprintf(nullptr, 0, format, arguments);
    static std::array<std::string, THREADS> texts; // a run may end here, and unwinds nothing
    char *text = nullptr;
    int size = vasprintf(&text, format, arguments);
    std::string &own = texts[self->number].assign(text, size_t(std::max(size, 0)));
    std::free(text);
    return print(code, true, own.data(), own.size());
}

static int print_byte(Code code, FILE *stream, int byte)
{
    auto text = char(byte);
    print(code, stream == stdout, &text, 1);
    return byte & 0xff;
}

static int print_with(Code code, FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = print_formatted(code, stream, format, arguments);
    va_end(arguments);
    return size;
}

MODEL(int, printf)(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = print_formatted(CALLER, stdout, format, arguments);
    va_end(arguments);
    return size;
}

MODEL(int, fprintf)(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = print_formatted(CALLER, stream, format, arguments);
    va_end(arguments);
    return size;
}

static int print_into(Code code, char *to, size_t room, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = size_t(std::max(print_formatted(code, nullptr, format, again), 0));
    va_end(again);
    room = std::min(room, size + 1);
    plain_access(code, to, room, true);
    return std::vsnprintf(to, room, format, arguments);
}

MODEL(int, snprintf)(char *to, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = print_into(CALLER, to, room, format, arguments);
    va_end(arguments);
    return size;
}

MODEL(int, sprintf)(char *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = print_into(CALLER, to, SIZE_MAX, format, arguments);
    va_end(arguments);
    return size;
}

MODEL(void, warn)(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    access_for_format(CALLER, format ? format : "", arguments);
    va_end(arguments);
}

MODEL(void, qsort)(char *items, size_t count, size_t size, int (*compare)(void *, void *))
{
    for (char *next = items + size; next < items + count * size; next += size) {
        for (char *at = next; at > items; at -= size) {
            if (compare(at - size, at) <= 0)
                break;
            plain_access(CALLER, at - size, 2 * size, true);
            std::swap_ranges(at - size, at, at);
        }
    }
}

MODEL(void *, realloc)(void *old, size_t size)
{
    void *block = allocate(CALLER, size, 0, GARBAGE);
    if (!block)
        return nullptr;
    if (const Block *known = block_at(Address(old)))
        copy(CALLER, block, old, std::min(size, known->size));
    deallocate(CALLER, old);
    return block;
}

MODEL(int, posix_memalign)(void **block, size_t alignment, size_t size)
{
    void *made = allocate(CALLER, size, alignment, GARBAGE);
    copy(CALLER, static_cast<void *>(block), static_cast<void *>(&made), sizeof made);
    return made ? 0 : ENOMEM;
}

MODEL(void *, mmap)(void *, size_t size, int, int flags)
{
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_FIXED)
        refuse(CALLER, "mmap() is modelled only for anonymous memory, at no fixed address");
    void *block = allocate(CALLER, size, size_t(getpagesize()), 0);
    if (!block)
        return MAP_FAILED;
    block_at(Address(block))->mapped = true;
    return block;
}

MODEL(int, memcmp)(const void *one, const void *other, size_t size)
{
    plain_access(CALLER, one, size, false);
    plain_access(CALLER, other, size, false);
    return std::memcmp(one, other, size);
}

MODEL(int, madvise)(void *, size_t, int advice)
{
    if (advice > MADV_WILLNEED && advice != MADV_HUGEPAGE && advice != MADV_NOHUGEPAGE)
        refuse(CALLER, "madvise() is modelled only where it leaves the memory as it is");
    return 0;
}

// clang-format off
MODEL(void *, malloc)(size_t size) { return allocate(CALLER, size, 0, GARBAGE); }
MODEL(void *, calloc)(size_t count, size_t size) { return allocate(CALLER, count * size, 0, 0); }
MODEL(void *, aligned_alloc)(size_t alignment, size_t size) { return allocate(CALLER, size, alignment, GARBAGE); }
MODEL(void, free)(void *block) { deallocate(CALLER, block); }
MODEL(int, munmap)(void *start, size_t size) { plain_access(CALLER, start, size, true); return 0; }

MODEL(void *, memcpy)(void *to, const void *from, size_t size) { return copy(CALLER, to, from, size); }
MODEL(void *, memmove)(void *to, const void *from, size_t size) { return copy(CALLER, to, from, size); }
MODEL(void *, memset)(void *to, int byte, size_t size) { return fill(CALLER, to, byte, size); }

MODEL(int, vprintf)(const char *format, va_list arguments) { return print_formatted(CALLER, stdout, format, arguments); }
MODEL(int, vfprintf)(FILE *stream, const char *format, va_list arguments) { return print_formatted(CALLER, stream, format, arguments); }
MODEL(int, puts)(const char *text) { return print_with(CALLER, stdout, "%s\n", read_text(CALLER, text)); }
MODEL(int, fputs)(const char *text, FILE *stream) { return print_with(CALLER, stream, "%s", read_text(CALLER, text)); }
MODEL(int, putchar)(int byte) { return print_byte(CALLER, stdout, byte); }
MODEL(int, putc)(int byte, FILE *stream) { return print_byte(CALLER, stream, byte); }
MODEL(int, fputc)(int byte, FILE *stream) { return print_byte(CALLER, stream, byte); }
MODEL(size_t, fwrite)(const char *text, size_t size, size_t count, FILE *stream)
    { plain_access(CALLER, text, size * count, false); print(CALLER, stream == stdout, text, size * count); return count; }
MODEL(void, __atomic_feraiseexcept)() {}
MODEL(int, fflush)() { return 0; }
MODEL(int, setvbuf)() { return 0; }
MODEL(void, setbuf)() {}
MODEL(void, perror)(const char *text) { read_text(CALLER, text ? text : ""); }
MODEL(void, warnx)(const char *format, ...) __attribute__((alias("__wrap_warn")));
MODEL(int, vsnprintf)(char *to, size_t room, const char *format, va_list arguments) { return print_into(CALLER, to, room, format, arguments); }

// Each thread has its own sequence, since a shared one would depend on the schedule.
MODEL(int, rand)() { note_individual(*self); return rand_r(&self->seed); }
MODEL(void, srand)(unsigned seed) { self->seed = seed; }

// These are real, and may answer otherwise the next time. So a loop around one is no dead end.
MODEL(ssize_t, getrandom)(void *to, size_t size, unsigned flags)
    { plain_access(CALLER, to, size, true); self->progress.effects++; return getrandom(to, size, flags); }
MODEL(int, rand_r)(unsigned *seed)
    { plain_access(CALLER, seed, sizeof *seed, true); self->progress.effects++; return rand_r(seed); }

MODEL(void, abort)() { fail("assertion", {row_now({"abort", CALLER})}, "abort() was called"); }
MODEL(void, __assert_fail)(const char *claim)
    { settle_last_write(); fail("assertion", {row_now({"assert", CALLER})}, "assert(" + std::string(claim) + ") failed"); }

// Newer compilers call these for a copy that they make themselves.
extern "C" void *__tsan_memcpy(void *to, const void *from, size_t size) { return copy(CALLER, to, from, size); }
extern "C" void *__tsan_memmove(void *to, const void *from, size_t size) { return copy(CALLER, to, from, size); }
extern "C" void *__tsan_memset(void *to, int byte, size_t size) { return fill(CALLER, to, byte, size); }
// clang-format on
