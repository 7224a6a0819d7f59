// The checks that the course tool puts into the program's assembly: see exploring/assembly.py.
//
// Nearly every instruction makes an access that the compiler has just announced, or one to a local
// that no other thread has ever touched. Any other is announced here, in the compiler's place.
#include "run.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace
{

// As in exploring/instructions.py.
enum class Check { READ, WRITE, OPAQUE, GROWN, RETURN, STORED, FENCE, REFUSAL, KINDS };
constexpr auto KINDS = size_t(Check::KINDS);

// It may come between the compiler's announcement of another access and that access itself.
void make_up_for(Code code, Address address, size_t size, bool writes)
{
    Announced earlier = announced;
    plain_access(code, memory_at(address), size, writes, BY_PROGRAM);
    announced.read = earlier.read;
    announced.next_load = earlier.next_load;
    if (earlier.volatile_store)
        announced.written = earlier.written;
}

} // namespace

Announced announced;
Span program_constants;

#ifdef __x86_64__
#define SAVES_WHAT_IT_USES __attribute__((no_caller_saved_registers, target("general-regs-only")))
#else
#define SAVES_WHAT_IT_USES
#endif

// Sets its second argument to SIZE_MAX if there is no more to do. It runs very often, and so it
// calls nothing.
extern "C" SAVES_WHAT_IT_USES __attribute__((used, visibility("hidden"))) void
triage_check(Address address, size_t *size_and_kind)
{
    size_t size = *size_and_kind / KINDS;
    auto kind = Check(*size_and_kind % KINDS);
    Thread *thread = self;
    bool is_routine = false;
    if (!thread) {
        is_routine = true;
    } else if (kind <= Check::OPAQUE) {
        const Span &read = announced.read, &written = announced.written;
        Span &next = announced.next_load;
        if (kind != Check::WRITE && address < next.end && next.start < address + size) {
            is_routine = true;
            next.end = kind == Check::READ ? 0 : next.end;
        } else if ((written.start <= address && address + size <= written.end) ||
                   (kind != Check::WRITE && read.start <= address && address + size <= read.end))
            is_routine = true;
        else if (address >= thread->dead_below && address < Address(thread->stack) + STACK_SIZE)
            is_routine = address >= thread->watched.end || address + size <= thread->watched.start;
        else
            is_routine = address >= program_constants.start && address < program_constants.end;
        // Only the stack has leftovers, and it is safe to read.
        if (kind != Check::WRITE && address - Address(thread->stack) < STACK_SIZE)
            for (size_t at = 0; is_routine && at < size; at++)
                is_routine = reinterpret_cast<const uint8_t *>(address)[at] != LEFTOVER; // NOLINT
    } else if (kind == Check::GROWN) {
        thread->kin.is_individual = true; // a frame is checked only if its address is taken
        if (address < thread->dead_below)
            thread->dead_below = address;
        is_routine = (address >= thread->watched.end || address + size <= thread->watched.start) &&
                     address == thread->dead_below && thread->kin.eldest == NONE;
    } else if (kind == Check::RETURN) {
        is_routine = thread->dead_below >= thread->watched.end || address <= thread->watched.start;
        if (is_routine)
            thread->dead_below = address;
    } else if (kind == Check::STORED) {
        is_routine = address != announced.volatile_store;
    }
    if (is_routine)
        *size_and_kind = SIZE_MAX;
}

extern "C" __attribute__((used, visibility("hidden"))) void
make_check(Address address, size_t size_and_kind, Code code)
{
    size_t size = size_and_kind / KINDS;
    switch (auto kind = Check(size_and_kind % KINDS)) {
    case Check::READ:
    case Check::WRITE: make_up_for(code, address, size, kind == Check::WRITE); break;
    case Check::GROWN: begin_locals(code, address, size); break;
    case Check::RETURN: end_locals(code, address, "return"); break;
    case Check::STORED: finish_volatile_store(); break;
    case Check::FENCE: thread_fence(code, Order(size)); break;
    case Check::OPAQUE:
        refuse(code, "the explorer cannot model this access: the compiler does not report it, and "
                     "its instruction does not tell what it does");
    default: refuse(code, "the explorer cannot model " + std::string(memory_at(address)));
    }
}

// The program calls __tsan_check(address, size_and_kind) between any two of its instructions. It
// saves those two registers, and expects all the others and the flags to stay as they were.
#ifdef __x86_64__

static bool can_xsave() noexcept
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
}
extern "C" {
__attribute__((used, visibility("hidden"))) bool has_xsave = can_xsave();
}

asm(R"(
    .pushsection .text
    .globl __tsan_check
    .type __tsan_check, @function
__tsan_check:
    pushq %rbp
    movq %rsp, %rbp
    pushq %rax
    lahf                # with seto, much quicker than pushfq
    seto %al
    pushq %rax
    pushq %rsi
    movq %rsp, %rsi
    andq $-16, %rsp
    call triage_check
    movq -24(%rbp), %rsi
    cmpq $-1, %rsi
    jne 2f
1:  movq -16(%rbp), %rax
    addb $127, %al
    sahf
    movq -8(%rbp), %rax
    leave
    ret

    .macro vectors with, without
    movl $0xe7, %eax    # x87, SSE, AVX and AVX-512
    xorl %edx, %edx
    cmpb $0, has_xsave(%rip)
    je 3f
    \with 64(%rsp)
    jmp 4f
3:  \without 64(%rsp)
4:
    .endm
2:  subq $2816, %rsp
    andq $-64, %rsp
    .set at, 0
    .irp register, rcx, rdx, r8, r9, r10, r11
    movq %\register, at(%rsp)
    .set at, at + 8
    .endr
    .irp header, 0, 1, 2, 3, 4, 5, 6, 7
    movq $0, 64 + 512 + 8 * \header(%rsp)
    .endr
    vectors xsave, fxsave
    movq 8(%rbp), %rdx
    call make_check
    vectors xrstor, fxrstor
    .set at, 0
    .irp register, rcx, rdx, r8, r9, r10, r11
    movq at(%rsp), %\register
    .set at, at + 8
    .endr
    jmp 1b
    .popsection
)");

#else

asm(R"(
    .pushsection .text
    .macro registers move
    .irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    \move x\n, [sp, 32 + 8 * \n]
    .endr
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \move q\n, [sp, 192 + 16 * \n]
    .endr
    .endm
    .globl __tsan_check
    .type __tsan_check, %function
    .balign 4
__tsan_check:
    sub sp, sp, 704
    stp x29, x30, [sp]
    mov x29, sp
    registers str
    mrs x2, nzcv
    str x2, [sp, 16]
    stp x0, x1, [sp, 32]
    add x1, sp, 40
    bl triage_check
    ldp x0, x1, [sp, 32]
    ldr x2, [sp, 8]
    cmn x1, 1
    b.eq 1f
    bl make_check
1:  ldr x2, [sp, 16]
    msr nzcv, x2
    registers ldr
    ldp x29, x30, [sp]
    add sp, sp, 704
    ret
    .popsection
)");

#endif
