// Longword behind the interface of Syn68k, for 64-bit hosts. The guide is docs/syn68k.md.
// Define TWENTYFOUR_BIT_ADDRESSING in every file of a client whose guest has 24-bit addresses.
#ifndef _syn68k_public_h_
#define _syn68k_public_h_

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#if UINTPTR_MAX <= 0xffffffff
#error "Longword needs a 64-bit host"
#endif

#ifdef __cplusplus
extern "C" {
#endif

// ---- Features and types ----

#if !defined(BIGENDIAN) && !defined(LITTLEENDIAN)
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define BIGENDIAN
#else
#define LITTLEENDIAN
#endif
#endif

#ifndef SIZEOF_CHAR_P
#define SIZEOF_CHAR_P 8
#endif
#define CHECKSUM_BLOCKS
#define SYNCHRONOUS_INTERRUPTS

typedef int8_t int8;
typedef int16_t int16;
typedef int32_t int32;
typedef int64_t int64;
typedef uint8_t uint8;
typedef uint16_t uint16;
typedef uint32_t uint32;
typedef uint64_t uint64;
typedef uintptr_t ptr_sized_uint;
typedef uint32 syn68k_addr_t;

// Host code that the guest reaches. It gives the address at which the guest goes on.
typedef syn68k_addr_t (*callback_handler_t)(syn68k_addr_t address, void *argument);

// ---- Registers ----

// In each view, `n` is the part that an instruction of that size uses.
typedef union {
    struct { uint32 n; } ul;
    struct { int32 n; } sl;
#ifdef LITTLEENDIAN
    struct { uint16 n, hi; } uw;
    struct { int16 n, hi; } sw;
    struct { uint8 n, b1, b2, b3; } ub;
    struct { int8 n, b1, b2, b3; } sb;
#else
    struct { uint16 hi, n; } uw;
    struct { int16 hi, n; } sw;
    struct { uint8 b3, b2, b1, n; } ub;
    struct { int8 b3, b2, b1, n; } sb;
#endif
} M68kReg;

// A flag is set if it is not zero.
typedef int32 CCRElement;

typedef struct {
    syn68k_addr_t callback_address;
    callback_handler_t func;
    void *arg;
} TrapHandlerInfo;

#define JSR_STACK_SIZE 8
typedef struct {
    syn68k_addr_t tag;
    const uint16 *code;
} jsr_stack_elt_t;

// The CPU, to read and write whenever the client's own code runs.
typedef struct {
    M68kReg regs[16];                        // D0 to D7, then A0 to A7
    CCRElement ccnz, ccn, ccc, ccv, ccx;     // ccnz is the opposite of Z
    syn68k_addr_t amode_p, reversed_amode_p; // Not used
    volatile int32 interrupt_status_changed;
    jmp_buf *setjmp_buf;                       // Not used
    jsr_stack_elt_t jsr_stack[JSR_STACK_SIZE]; // Not used
    unsigned jsr_stack_byte_index;             // Not used
    volatile uint16 sr;                        // Without the condition codes
    syn68k_addr_t vbr;
    uint32 cacr, caar;
    uint32 usp, msp, isp; // A7 stands for the one that `sr` selects
    volatile uint8 interrupt_pending[8];
    volatile TrapHandlerInfo trap_handler_info[64];
} CPUState;

extern CPUState cpu_state;

#define EM_DREG(number) (cpu_state.regs[number].ul.n)
#define EM_AREG(number) EM_DREG(8 + (number))
#define EM_D0 EM_DREG(0)
#define EM_D1 EM_DREG(1)
#define EM_D2 EM_DREG(2)
#define EM_D3 EM_DREG(3)
#define EM_D4 EM_DREG(4)
#define EM_D5 EM_DREG(5)
#define EM_D6 EM_DREG(6)
#define EM_D7 EM_DREG(7)
#define EM_A0 EM_AREG(0)
#define EM_A1 EM_AREG(1)
#define EM_A2 EM_AREG(2)
#define EM_A3 EM_AREG(3)
#define EM_A4 EM_AREG(4)
#define EM_A5 EM_AREG(5)
#define EM_A6 EM_AREG(6)
#define EM_A7 EM_AREG(7)
#define EM_FP EM_A6
#define EM_SP EM_A7

// ---- Windows on host memory ----

#ifdef TWENTYFOUR_BIT_ADDRESSING
#define ADDRESS_BITS 24
#define ADDRESS_MASK 0x00ffffffU
#define OFFSET_TABLE_BITS 3
#define initialize_68k_emulator initialize_68k_emulator_24
#define US_TO_SYN68K_FUN US_TO_SYN68K_FUN_24
#else
#define ADDRESS_BITS 32
#define ADDRESS_MASK 0xffffffffU
#define OFFSET_TABLE_BITS 2
#endif
#define OFFSET_TABLE_SIZE (1 << OFFSET_TABLE_BITS)

// The top bits of a guest address choose a window. The address plus the window's offset is the host's address.
// The guest reaches as many bytes of a window as its size says, and takes a bus error beyond them.
extern uint64 ROMlib_offsets[OFFSET_TABLE_SIZE];
extern uint64 ROMlib_sizes[OFFSET_TABLE_SIZE];
#define ROMlib_offset (ROMlib_offsets[0])

// If set, it is given a host address that no window shows, and answers with one to use instead.
extern void *(*remapOutOfRangeAddressCallback)(void *host);

// The guest's address for a host address. It aborts if there is none.
uint32_t US_TO_SYN68K_FUN(uint64 host);
#define US_TO_SYN68K(host) (US_TO_SYN68K_FUN((uint64)(host)))
#define CLEAN(address) ((ptr_sized_uint)(address))

static inline uint16 *SYN68K_TO_US(uint32_t address) {
    address &= ADDRESS_MASK;
    return (uint16 *)(ROMlib_offsets[address >> (ADDRESS_BITS - OFFSET_TABLE_BITS)] + address);
}

// These two keep a null pointer null.
static inline uint16_t *SYN68K_TO_US_CHECK0(uint32_t address) { return address == 0 ? 0 : SYN68K_TO_US(address); }
static inline uint32_t US_TO_SYN68K_CHECK0(const void *host) { return host == 0 ? 0 : US_TO_SYN68K(host); }

// ---- Byte order ----

static inline uint16_t SWAPUW(uint16_t word) { return (uint16_t)(word << 8 | word >> 8); }
static inline uint32_t SWAPUL(uint32_t value) {
    return (uint32_t)SWAPUW((uint16_t)value) << 16 | SWAPUW((uint16_t)(value >> 16));
}
#define SWAPUB(value) ((uint8)(value))
#define SWAPSB(value) ((int8)(value))
#define SWAPSW(value) ((int16)SWAPUW(value))
#define SWAPSL(value) ((int32)SWAPUL(value))

// Between the host's order and the guest's.
#ifdef LITTLEENDIAN
#define SWAPUW_IFLE(value) SWAPUW(value)
#define SWAPUL_IFLE(value) SWAPUL(value)
#else
#define SWAPUW_IFLE(value) ((uint16)(value))
#define SWAPUL_IFLE(value) ((uint32)(value))
#endif
#define SWAPUB_IFLE(value) SWAPUB(value)
#define SWAPSB_IFLE(value) SWAPSB(value)
#define SWAPSW_IFLE(value) ((int16)SWAPUW_IFLE(value))
#define SWAPSL_IFLE(value) ((int32)SWAPUL_IFLE(value))

// ---- Guest memory and the guest's stack, at any alignment ----

static inline uint16 syn68k_load_word(const void *host) {
    uint16 raw;
    memcpy(&raw, host, sizeof raw);
    return SWAPUW_IFLE(raw);
}

static inline uint32 syn68k_load_long(const void *host) {
    uint32 raw;
    memcpy(&raw, host, sizeof raw);
    return SWAPUL_IFLE(raw);
}

static inline void syn68k_store_word(void *host, uint16 value) {
    value = SWAPUW_IFLE(value);
    memcpy(host, &value, sizeof value);
}

static inline void syn68k_store_long(void *host, uint32 value) {
    value = SWAPUL_IFLE(value);
    memcpy(host, &value, sizeof value);
}

#define READUB(address) (*(const uint8 *)SYN68K_TO_US(CLEAN(address)))
#define READUW(address) syn68k_load_word(SYN68K_TO_US(CLEAN(address)))
#define READUL(address) syn68k_load_long(SYN68K_TO_US(CLEAN(address)))
#define READUL_US(host) syn68k_load_long((const void *)(host))
#define READSB(address) ((int8)READUB(address))
#define READSW(address) ((int16)READUW(address))
#define READSL(address) ((int32)READUL(address))

#define WRITEUB(address, value) (*(uint8 *)SYN68K_TO_US(CLEAN(address)) = (value))
#define WRITEUW(address, value) syn68k_store_word(SYN68K_TO_US(CLEAN(address)), value)
#define WRITEUL(address, value) syn68k_store_long(SYN68K_TO_US(CLEAN(address)), value)
#define WRITESB(address, value) WRITEUB(address, (uint8)(value))
#define WRITESW(address, value) WRITEUW(address, (uint16)(value))
#define WRITESL(address, value) WRITEUL(address, (uint32)(value))

// Each gives the address of what is pushed or popped. A byte takes a word.
static inline syn68k_addr_t syn68k_grow_stack(uint32 bytes) { return EM_A7 -= bytes; }
static inline syn68k_addr_t syn68k_shrink_stack(uint32 bytes) { return (EM_A7 += bytes) - bytes; }

static inline void PUSHUB(uint8 value) { WRITEUB(syn68k_grow_stack(2), value); }
static inline void PUSHUW(uint16 value) { WRITEUW(syn68k_grow_stack(2), value); }
static inline void PUSHUL(uint32 value) { WRITEUL(syn68k_grow_stack(4), value); }
#define PUSHSB(value) PUSHUB((uint8)(value))
#define PUSHSW(value) PUSHUW((uint16)(value))
#define PUSHSL(value) PUSHUL((uint32)(value))
#define PUSHADDR(address) PUSHUL(address)

#define POPUB() ((uint8)READUB(syn68k_shrink_stack(2)))
#define POPUW() READUW(syn68k_shrink_stack(2))
#define POPUL() READUL(syn68k_shrink_stack(4))
#define POPSB() ((int8)POPUB())
#define POPSW() ((int16)POPUW())
#define POPSL() ((int32)POPUL())
#define POPADDR() POPUL()

// ---- Running ----

// The addresses of callbacks lie in this array, so a window must show all of its 8,900 bytes.
extern uint16 callback_dummy_address_space[];
#define CALLBACK_SLOP 16
#define MAGIC_ADDRESS_BASE ((syn68k_addr_t)US_TO_SYN68K(callback_dummy_address_space + CALLBACK_SLOP))
// A jump here ends the innermost interpret_code.
#define MAGIC_EXIT_EMULATOR_ADDRESS (MAGIC_ADDRESS_BASE + 0)
// A jump here does what RTE does.
#define MAGIC_RTE_ADDRESS (MAGIC_ADDRESS_BASE + 2)

// Call it once the windows show `vectors`, which become the guest's vector table, and the array above.
// The first and last arguments are ignored. So is `native`: native code is used wherever the host has it.
void initialize_68k_emulator(void (*while_busy)(int), int native, uint32 vectors[64], uint32 dos_interrupt_flag);

// A token for the code at an address, for interpret_code. It points to nothing.
const uint16 *hash_lookup_code_and_create_if_needed(syn68k_addr_t address)
    __asm__("_hash_lookup_code_and_create_if_needed");

// Runs the guest. A callback may call it again, throw through it, or longjmp out of it.
void interpret_code(const uint16 *code);

#ifndef CALL_EMULATOR
#define CALL_EMULATOR(address)                                          \
    do {                                                                \
        PUSHADDR(MAGIC_EXIT_EMULATOR_ADDRESS);                          \
        interpret_code(hash_lookup_code_and_create_if_needed(address)); \
    } while (0)
#endif

// ---- Callbacks and traps ----

// Gives a guest address at which `function` runs, with that address and `argument`. There may be 4,352 at a time.
// On failure it says why on standard error, and gives 0.
syn68k_addr_t callback_install(callback_handler_t function, void *argument);
void callback_remove(syn68k_addr_t address);
callback_handler_t callback_function(syn68k_addr_t address);
void *callback_argument(syn68k_addr_t address);

// Has `function` take one of the first 64 exceptions, unless the guest replaces its vector and does not chain to it.
// It is given the PC of the frame, which is on the stack.
void trap_install_handler(unsigned vector, callback_handler_t function, void *argument);
void trap_remove_handler(unsigned vector);

// ---- Interrupts ----

#define M68K_TIMER_PRIORITY 4
#define M68K_TIMER_VECTOR (24 + M68K_TIMER_PRIORITY)

#define INTERRUPT_STATUS_CHANGED (-1)
#define INTERRUPT_STATUS_UNCHANGED 0x7fffffff
#define FETCH_INTERRUPT_STATUS() cpu_state.interrupt_status_changed
#define SET_INTERRUPT_STATUS(status) ((void)(cpu_state.interrupt_status_changed = (status)))
#define INTERRUPT_PENDING() (FETCH_INTERRUPT_STATUS() < 0)

// Requests an autovectored interrupt of level 1 to 7, and ignores other levels. Any thread or
// signal handler may call it, and no other function here.
void interrupt_generate(unsigned level);
// Looks at `interrupt_pending` again, after the client has changed that or the mask.
void interrupt_note_if_present(void);
// Stacks a frame that returns to `pc` and gives the handler's address; or gives `pc` if no interrupt is due.
syn68k_addr_t interrupt_process_any_pending(syn68k_addr_t pc) __asm__("_interrupt_process_any_pending");

// ---- Changed code ----

// Both say that the client has changed code in a range, or is about to. Translations are compared with memory
// before they next run, so none is destroyed here, and the result is zero.
unsigned long destroy_blocks(syn68k_addr_t address, uint32 bytes);
unsigned long destroy_blocks_with_checksum_mismatch(syn68k_addr_t address, uint32 bytes);

// ---- Debugging ----

typedef struct {
    // Called before the instruction at a breakpoint. It gives the address to go on at.
    uint32_t (*debugger)(uint32_t address);
    // The first breakpoint at or after an address, or 0xffffffff.
    uint32_t (*getNextBreakpoint)(uint32_t address);
} DebuggerCallbacks;

extern DebuggerCallbacks syn68k_debugger_callbacks;

// Writes the engine's counters to a file.
void dump_profile(const char *path);
// Prints the guest address that a token stands for.
void m68kaddr(const uint16 *code);

#ifdef __cplusplus
}
#endif

#endif
