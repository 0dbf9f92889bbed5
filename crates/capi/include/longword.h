// Longword: a fast and exact Motorola 680x0 engine. The guide is docs/embedding.md.
//
// A function that gives a longword_status checks its arguments. After a failure the CPU is unchanged, and
// longword_last_error() tells the cause. No pointer may be NULL unless that is said; `user` may be anything,
// and is only handed back. A CPU belongs to one thread at a time; others reach it by a longword_remote.
// A callback must return: it may not throw or longjmp.
//
// cbindgen makes this file from crates/capi/src:
//     UPDATE_HEADER=1 cargo test -p longword-capi header

#ifndef LONGWORD_H
#define LONGWORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call went. Later releases may add failures.
enum longword_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It succeeded.
    LONGWORD_STATUS_OK = 0,
    // A pointer is NULL, or a number or name means nothing.
    LONGWORD_STATUS_BAD_ARGUMENT,
    // The CPU cannot do this from within the callback that is running.
    LONGWORD_STATUS_BUSY,
    // The host refused memory, address space or a process.
    LONGWORD_STATUS_HOST,
    // The range cannot be mapped, unmapped, hooked or reached by one pointer.
    LONGWORD_STATUS_MAPPING,
    // There is no RAM or ROM at the address.
    LONGWORD_STATUS_UNMAPPED,
    // The CPU is in a shared address space, which its owner maps.
    LONGWORD_STATUS_SHARED_MEMORY,
    // The bytes are not a saved state that this CPU can take.
    LONGWORD_STATUS_SAVED_STATE,
    // The buffer is too small.
    LONGWORD_STATUS_NO_ROOM,
    // The engine has met a bug of its own.
    LONGWORD_STATUS_INTERNAL,
    // The CPU has as many watchpoints and code hooks as it may.
    LONGWORD_STATUS_TOO_MANY_HOOKS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_status longword_status;
#else
typedef uint32_t longword_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The accesses that a watchpoint sees. It sees no instruction fetch.
enum longword_watch_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Reads of data.
    LONGWORD_WATCH_KIND_READS = 0,
    // Writes, even those that change nothing.
    LONGWORD_WATCH_KIND_WRITES,
    // Both.
    LONGWORD_WATCH_KIND_ACCESSES,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_watch_kind longword_watch_kind;
#else
typedef uint32_t longword_watch_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a handler wants done when it returns. Any other number stops the run.
enum longword_action
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Go on at the PC.
    LONGWORD_ACTION_RESUME = 0,
    // End the run. The next one goes on at the PC.
    LONGWORD_ACTION_STOP,
    // Leave it to the guest, as if the host had nothing there.
    LONGWORD_ACTION_DECLINE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_action longword_action;
#else
typedef uint32_t longword_action;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an access was for.
enum longword_access
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The exception is no bus error or address error.
    LONGWORD_ACCESS_NONE = 0,
    // Reading data.
    LONGWORD_ACCESS_READ,
    // Writing data.
    LONGWORD_ACCESS_WRITE,
    // Reading an instruction.
    LONGWORD_ACCESS_FETCH,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_access longword_access;
#else
typedef uint32_t longword_access;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A processor of the family.
enum longword_model
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    LONGWORD_MODEL_M68000 = 0,
    LONGWORD_MODEL_M68010,
    LONGWORD_MODEL_M68020,
    LONGWORD_MODEL_M68030,
    LONGWORD_MODEL_M68040,
    LONGWORD_MODEL_M68LC040,
    LONGWORD_MODEL_M68EC020,
    LONGWORD_MODEL_M68EC030,
    LONGWORD_MODEL_M68EC040,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_model longword_model;
#else
typedef uint32_t longword_model;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A register of 32 bits or fewer. A7 is the active stack pointer, and SR holds the condition codes. A
// control register that the model lacks keeps its value and has no effect.
enum longword_register
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    LONGWORD_REGISTER_D0 = 0,
    LONGWORD_REGISTER_D1,
    LONGWORD_REGISTER_D2,
    LONGWORD_REGISTER_D3,
    LONGWORD_REGISTER_D4,
    LONGWORD_REGISTER_D5,
    LONGWORD_REGISTER_D6,
    LONGWORD_REGISTER_D7,
    LONGWORD_REGISTER_A0,
    LONGWORD_REGISTER_A1,
    LONGWORD_REGISTER_A2,
    LONGWORD_REGISTER_A3,
    LONGWORD_REGISTER_A4,
    LONGWORD_REGISTER_A5,
    LONGWORD_REGISTER_A6,
    LONGWORD_REGISTER_A7,
    LONGWORD_REGISTER_PC,
    LONGWORD_REGISTER_SR,
    LONGWORD_REGISTER_USP,
    LONGWORD_REGISTER_ISP,
    LONGWORD_REGISTER_MSP,
    LONGWORD_REGISTER_VBR,
    LONGWORD_REGISTER_SFC,
    LONGWORD_REGISTER_DFC,
    LONGWORD_REGISTER_CACR,
    LONGWORD_REGISTER_CAAR,
    LONGWORD_REGISTER_TC,
    LONGWORD_REGISTER_ITT0,
    LONGWORD_REGISTER_ITT1,
    LONGWORD_REGISTER_DTT0,
    LONGWORD_REGISTER_DTT1,
    LONGWORD_REGISTER_MMUSR,
    LONGWORD_REGISTER_URP,
    LONGWORD_REGISTER_SRP,
    LONGWORD_REGISTER_CRP_HIGH,
    LONGWORD_REGISTER_SRP_HIGH,
    LONGWORD_REGISTER_FPCR,
    LONGWORD_REGISTER_FPSR,
    LONGWORD_REGISTER_FPIAR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_register longword_register;
#else
typedef uint32_t longword_register;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a run ended. Later releases may add reasons.
enum longword_reason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The budget is used up, or the step is done.
    LONGWORD_REASON_BUDGET = 0,
    // The PC is at a breakpoint. The next run starts with the instruction there.
    LONGWORD_REASON_BREAKPOINT,
    // `longword_request_stop` or `longword_remote_stop` was called.
    LONGWORD_REASON_REQUESTED,
    // An exception's handler asked for a stop, or `longword_call` could not push its return address.
    LONGWORD_REASON_EXCEPTION,
    // A host function asked for a stop.
    LONGWORD_REASON_FUNCTION,
    // The subroutine of `longword_call` has returned.
    LONGWORD_REASON_RETURNED,
    // The guest ran `STOP`, and waits for an interrupt.
    LONGWORD_REASON_WAITING,
    // A double fault halted the CPU, until it is reset or restored.
    LONGWORD_REASON_HALTED,
    // Handlers have called back into the guest 200 deep. Nothing was run.
    LONGWORD_REASON_TOO_DEEP = 9,
    // A watchpoint's handler asked for a stop.
    LONGWORD_REASON_WATCHPOINT,
    // A code hook asked for a stop.
    LONGWORD_REASON_HOOK,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_reason longword_reason;
#else
typedef uint32_t longword_reason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What guest code may do with a page.
enum longword_permission
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    LONGWORD_PERMISSION_NONE = 0,
    // Read it and execute it.
    LONGWORD_PERMISSION_READ,
    // Also write it.
    LONGWORD_PERMISSION_READ_WRITE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_permission longword_permission;
#else
typedef uint32_t longword_permission;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Some vector numbers. Any from 0 to 255 may be used.
enum longword_vector
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    LONGWORD_VECTOR_BUS_ERROR = 2,
    LONGWORD_VECTOR_ADDRESS_ERROR = 3,
    LONGWORD_VECTOR_ILLEGAL = 4,
    LONGWORD_VECTOR_ZERO_DIVIDE = 5,
    LONGWORD_VECTOR_CHK = 6,
    LONGWORD_VECTOR_TRAPCC = 7,
    LONGWORD_VECTOR_PRIVILEGE = 8,
    LONGWORD_VECTOR_TRACE = 9,
    LONGWORD_VECTOR_A_LINE = 10,
    LONGWORD_VECTOR_F_LINE = 11,
    LONGWORD_VECTOR_FORMAT_ERROR = 14,
    // Add the level of the interrupt.
    LONGWORD_VECTOR_AUTOVECTOR = 24,
    // Add the number of the `TRAP`.
    LONGWORD_VECTOR_TRAP = 32,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum longword_vector longword_vector;
#else
typedef uint32_t longword_vector;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A 680x0 with its memory.
typedef struct longword_cpu longword_cpu;

// A handle with which to stop or interrupt a CPU from any thread, callback or signal handler. It may outlive the CPU.
// Its requests take no lock and allocate nothing, and so they do not set `longword_last_error`.
typedef struct longword_remote longword_remote;

// The registers, the pending interrupts and all RAM of a CPU at one moment.
typedef struct longword_snapshot longword_snapshot;

// 4 GiB of host address space, in which the embedder maps the memory of a guest process.
typedef struct longword_space longword_space;

// An access that has hit a watchpoint.
typedef struct longword_hit {
    // The watchpoint.
    uint32_t hook;
    // The address of the instruction that made the access.
    uint32_t pc;
    // Its direction.
    longword_access access;
    // Its first byte, which may lie before the watched range.
    uint32_t address;
    // Its width.
    uint32_t bytes;
    // What was read or written.
    uint32_t value;
} longword_hit;

// Takes a watchpoint's hit, once the instruction has ended. It may do what a `longword_handler` may.
typedef longword_action (*longword_watch_handler)(struct longword_cpu *cpu,
                                                  const struct longword_hit *hit,
                                                  void *user);

// A subroutine that the host implements. It may do what a `longword_handler` may.
typedef longword_action (*longword_function)(struct longword_cpu *cpu, void *user);

// One choice that differs from the model's defaults.
//
// "native_threshold" and "cache_bytes" take a number. "native", "addresses_of_24_bits", "misaligned_data",
// "flat_memory", "host_flushes", "notice_code_writes" and the name of an optimisation, such as "flag-liveness",
// take 0 or 1.
typedef struct longword_setting {
    // What is chosen.
    const char *name;
    // The choice.
    uint32_t value;
} longword_setting;

// Answers a read of 1, 2 or 4 bytes at an offset in a device, or gives false for a bus error.
//
// It runs in the middle of an instruction. It may use a `longword_remote`, and of the CPU's functions these:
// get_register, budget_left, cycles_left, wait, read, write, read_value, write_value, translate, request_stop,
// raise_interrupt, set_interrupt_line, switch_bank, map_mirror and unmap. The others give `LONGWORD_STATUS_BUSY`.
// A stop, an interrupt or a change to code takes effect when the instruction ends.
typedef bool (*longword_read_callback)(void *user, uint32_t offset, uint32_t bytes, uint32_t *value);

// Takes a write, or gives false for a bus error. It may do what a `longword_read_callback` may.
typedef bool (*longword_write_callback)(void *user, uint32_t offset, uint32_t bytes, uint32_t value);

// An exception and its cause.
typedef struct longword_exception {
    // Which exception it is.
    uint32_t vector;
    // The address of the instruction that caused it or, for an interrupt, of the next one.
    uint32_t pc;
    // That instruction's first word. Zero for an interrupt, or if the word could not be fetched.
    uint32_t opcode;
    // The access that failed, if one did.
    longword_access access;
    // Its first bad byte.
    uint32_t address;
    // Its width.
    uint32_t bytes;
} longword_exception;

// Takes an exception. It may use all of the CPU but `longword_free`, and call back into the guest.
typedef longword_action (*longword_handler)(struct longword_cpu *cpu,
                                            const struct longword_exception *exception,
                                            void *user);

// Gives the vector of an interrupt that is being taken. It may use a `longword_remote`, but not the CPU.
typedef uint8_t (*longword_acknowledge_callback)(void *user, uint32_t level);

// Resets the host's devices. It may use a `longword_remote`, but not the CPU.
typedef void (*longword_reset_callback)(void *user);

// The host code that was made for one guest instruction.
typedef struct longword_piece {
    // False for a region's rarely run exits.
    bool has_guest_address;
    // The instruction's address.
    uint32_t guest_address;
    // Where the host code runs.
    uint64_t host_address;
    // The host code, before its jumps to other regions are patched.
    const uint8_t *code;
    // Its length, which may be 0.
    size_t length;
} longword_piece;

// Takes a new region of native code. The pieces are valid until it returns. It may not use the CPU.
typedef void (*longword_translation_callback)(void *user, const struct longword_piece *pieces, size_t count);

// The end of a run. The state is exact, and another run goes on from it.
typedef struct longword_stop {
    // Why it ended.
    longword_reason reason;
    // For `LONGWORD_REASON_FUNCTION`, the function's address.
    uint32_t function;
    // For `LONGWORD_REASON_EXCEPTION`, the exception.
    struct longword_exception exception;
} longword_stop;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Calls `handler` for each of the guest's accesses that touches a range of logical addresses. `hook` gets the
// number for `longword_remove_hook`, and may be NULL. A CPU may have 4,096 watchpoints and code hooks.
longword_status longword_watch(struct longword_cpu *cpu,
                               uint32_t address,
                               uint32_t length,
                               longword_watch_kind watch,
                               longword_watch_handler handler,
                               void *user,
                               uint32_t *hook);

// Calls `function` before each instruction that starts in a range of logical addresses. If it sets the PC, the
// instruction is skipped. After a stop, the next run starts with the instruction. `hook` may be NULL.
longword_status longword_on_instruction(struct longword_cpu *cpu,
                                        uint32_t address,
                                        uint32_t length,
                                        longword_function function,
                                        void *user,
                                        uint32_t *hook);

// As `longword_on_instruction`, but only for the first instruction of each basic block.
longword_status longword_on_block(struct longword_cpu *cpu,
                                  uint32_t address,
                                  uint32_t length,
                                  longword_function function,
                                  void *user,
                                  uint32_t *hook);

// Removes a watchpoint or a code hook, if it is still there.
longword_status longword_remove_hook(struct longword_cpu *cpu, uint32_t hook);

// Copies the CPU and its RAM. The map, ROM, devices, hooks and the bytes of `longword_map_host_bank` are no part of
// it. It may outlive the CPU.
longword_status longword_snapshot_new(struct longword_cpu *cpu,
                                      struct longword_snapshot **snapshot);

// Frees a snapshot. NULL is allowed.
void longword_snapshot_free(struct longword_snapshot *snapshot);

// Goes back to a snapshot of a CPU with the same model and regions of RAM. For the last one that was taken or used,
// it copies only the pages that have been written.
longword_status longword_rewind(struct longword_cpu *cpu,
                                const struct longword_snapshot *snapshot);

// Creates a CPU in supervisor mode, with interrupts masked and no memory. `settings` may be NULL if
// `count` is 0.
longword_status longword_new(longword_model model,
                             const struct longword_setting *settings,
                             size_t count,
                             struct longword_cpu **cpu);

// Creates a CPU whose memory is `space`, which others may share.
longword_status longword_new_in_space(longword_model model,
                                      const struct longword_setting *settings,
                                      size_t count,
                                      const struct longword_space *space,
                                      struct longword_cpu **cpu);

// Frees a CPU that is not running. As with `free`, NULL is allowed.
longword_status longword_free(struct longword_cpu *cpu);

// Tells whether hot code becomes native code, which needs a back end for the host.
longword_status longword_is_native(struct longword_cpu *cpu, bool *is_native);

// Tells why the interpreter runs, if native code was asked for, as text that ends with a zero. It is empty otherwise.
// 64 bytes are enough.
longword_status longword_why_interpreted(struct longword_cpu *cpu,
                                         char *text,
                                         size_t capacity);

// Reads a counter of the CPU's work: "blocks", "regions", "native_instructions", "native_bytes",
// "translation_nanoseconds", "native_entries", "gateway_calls", "host_calls", "invalidations" or
// "cache_drops".
longword_status longword_counter(struct longword_cpu *cpu, const char *name, uint64_t *value);

// Saves the registers and pending interrupts, in a form that every later release restores. `*length` is
// set even if there is no room, so a first call with NULL and 0 finds it.
longword_status longword_save(struct longword_cpu *cpu, void *buffer, size_t capacity, size_t *length);

// Restores a saved state of the same model, and flushes all code.
longword_status longword_restore(struct longword_cpu *cpu, const void *saved, size_t length);

// Maps a device, at any address and of any length. If one callback is NULL, such accesses are bus errors.
longword_status longword_map_device(struct longword_cpu *cpu,
                                    uint32_t address,
                                    uint32_t length,
                                    longword_read_callback read,
                                    longword_write_callback write,
                                    void *user);

// Gives the guest's writes to ROM to `write`, as if it were a device's at address zero. With NULL they are bus errors.
longword_status longword_on_rom_write(struct longword_cpu *cpu,
                                      longword_write_callback write,
                                      void *user);

// Makes `handler` take an exception in place of the guest, whatever the vector table holds.
//
// No frame is stacked and the mode does not change. The PC is after the instruction for `TRAP`, A-line
// and the other traps, and at the instruction, which has had no effect, for a fault or an illegal or F-line one.
longword_status longword_on_exception(struct longword_cpu *cpu,
                                      uint32_t vector,
                                      longword_handler handler,
                                      void *user);

// Makes an exception end the run, like a handler that answers `LONGWORD_ACTION_STOP`, but faster.
longword_status longword_stop_at_exception(struct longword_cpu *cpu, uint32_t vector);

// Like `longword_on_exception`, but the guest may replace the handler, and chain to it. The guest address
// `entry`, which needs no memory, is written to the vector table and stands for the handler.
longword_status longword_install_handler(struct longword_cpu *cpu,
                                         uint32_t vector,
                                         uint32_t entry,
                                         longword_handler handler,
                                         void *user);

// A fast path for one system call: `TRAP #number` with `question` in D0 only puts `answer` there, and no
// handler runs. A CPU has one such answer, and a new question throws away all translations.
longword_status longword_answer_trap(struct longword_cpu *cpu,
                                     uint32_t number,
                                     uint32_t question,
                                     uint32_t answer);

// Gives an exception back to the guest. The vector table stays as it is.
longword_status longword_remove_handler(struct longword_cpu *cpu, uint32_t vector);

// Makes `function` a subroutine at a guest address, which needs no memory. It runs with the return address
// on top of the stack. If it leaves the PC alone, the guest then returns as by `RTS`.
longword_status longword_define_function(struct longword_cpu *cpu,
                                         uint32_t address,
                                         longword_function function,
                                         void *user);

// Removes the host function at `address`, if there is one.
longword_status longword_remove_function(struct longword_cpu *cpu, uint32_t address);

// Asks `callback` for the vector of each interrupt. Without this, interrupts use their autovectors.
longword_status longword_on_acknowledge(struct longword_cpu *cpu,
                                        longword_acknowledge_callback callback,
                                        void *user);

// Calls `callback` whenever the guest runs the `RESET` instruction.
longword_status longword_on_reset_instruction(struct longword_cpu *cpu,
                                              longword_reset_callback callback,
                                              void *user);

// Calls `callback` with each region of native code as it is made, for profilers and listings.
longword_status longword_on_translation(struct longword_cpu *cpu,
                                        longword_translation_callback callback,
                                        void *user);

// Maps RAM that starts as zeros, at any address and of any length. ROM, devices and mirrors may lie over it.
// With 24-bit addresses, a region that lies wholly above them is hidden, and only mirrors reach it.
longword_status longword_map_ram(struct longword_cpu *cpu, uint32_t address, uint32_t length);

// Maps the `length` bytes at `host` as RAM. They are in the guest's byte order, and must stay valid until they
// are unmapped or the CPU is freed. Code that the host changes there is treated as for `longword_pointer`.
longword_status longword_map_host_ram(struct longword_cpu *cpu,
                                      uint32_t address,
                                      uint32_t length,
                                      void *host);

// Maps the `length` bytes at `host` as a bank of RAM or ROM, in place of any ROM, device, mirror or bank in the range.
// They are as for `longword_map_host_ram`, but several banks may map them, and they keep their translations when they
// are mapped again. `longword_write` changes even ROM, so do not aim it at read-only host memory.
longword_status longword_map_host_bank(struct longword_cpu *cpu,
                                       uint32_t address,
                                       uint32_t length,
                                       void *host,
                                       bool is_writable);

// Removes all ROM, devices, mirrors and banks from a range. Any RAM beneath them shows again.
longword_status longword_uncover(struct longword_cpu *cpu, uint32_t address, uint32_t length);

// Maps a copy of `contents` as ROM, padded with zeros to a multiple of 4 KiB. The guest's writes are ignored.
longword_status longword_map_rom(struct longword_cpu *cpu,
                                 uint32_t address,
                                 const void *contents,
                                 size_t length);

// Fills a range with copies of the `period` bytes at `source`, which are RAM, ROM or a device.
longword_status longword_map_mirror(struct longword_cpu *cpu,
                                    uint32_t address,
                                    uint32_t length,
                                    uint32_t source,
                                    uint32_t period);

// Makes the mirror that starts at `mirror` show the bytes at another source. Each bank keeps its translations.
longword_status longword_switch_bank(struct longword_cpu *cpu,
                                     uint32_t mirror,
                                     uint32_t source);

// Hides the region that starts at `address` from the guest. The host and mirrors still reach it there.
longword_status longword_hide(struct longword_cpu *cpu, uint32_t address);

// Removes the region that starts at `address`, with its contents. RAM that lies beneath it stays.
longword_status longword_unmap(struct longword_cpu *cpu, uint32_t address);

// Removes a part of one region. What is left of it on either side is then a region of its own.
longword_status longword_unmap_range(struct longword_cpu *cpu, uint32_t address, uint32_t length);

// Copies from RAM or ROM.
longword_status longword_read(struct longword_cpu *cpu, uint32_t address, void *buffer, size_t length);

// Copies into RAM or ROM, wholly or not at all. Code that this changes needs no flush.
longword_status longword_write(struct longword_cpu *cpu, uint32_t address, const void *bytes, size_t length);

// Reads a big-endian value of 1, 2 or 4 bytes from RAM or ROM.
longword_status longword_read_value(struct longword_cpu *cpu,
                                    uint32_t address,
                                    uint32_t bytes,
                                    uint32_t *value);

// Writes the low 1, 2 or 4 bytes of `value` to RAM or ROM.
longword_status longword_write_value(struct longword_cpu *cpu,
                                     uint32_t address,
                                     uint32_t bytes,
                                     uint32_t value);

// Finds the physical address that a read of a logical one would reach, in the space of a function code: 1 and 2
// are the user's data and code, and 5 and 6 the supervisor's. It marks no descriptor and reaches no device.
// Gives `LONGWORD_STATUS_UNMAPPED` if the MMU would refuse the read.
longword_status longword_translate(struct longword_cpu *cpu,
                                   uint32_t address,
                                   uint32_t function_code,
                                   uint32_t *physical);

// Finds where a range of RAM or ROM lies in the host, for as long as it is mapped. Code that is changed
// through the pointer takes effect with the next run, or at the next flush by the guest or the host. With the
// setting "host_flushes", it needs that flush.
longword_status longword_pointer(struct longword_cpu *cpu,
                                 uint32_t address,
                                 uint32_t length,
                                 uint8_t **pointer);

// Declares that code in a range may have changed, or is about to. Only translations whose bytes differ are
// thrown away.
longword_status longword_flush_code(struct longword_cpu *cpu, uint32_t address, uint32_t length);

// Declares that any code may have changed.
longword_status longword_flush_all_code(struct longword_cpu *cpu);

// Writes the instruction at `address` as a string in Motorola's syntax, and gives its length in guest
// bytes. 256 characters are enough.
longword_status longword_disassemble(struct longword_cpu *cpu,
                                     uint32_t address,
                                     char *buffer,
                                     size_t capacity,
                                     uint32_t *length);

// Reads a register. A device sees each as it was when the instruction began, but FPSR and FPIAR may be out of date.
longword_status longword_get_register(struct longword_cpu *cpu,
                                      longword_register name,
                                      uint32_t *value);

// Sets a register. Setting SR switches stacks as the chip does, and setting PC ends the wait of `STOP`.
longword_status longword_set_register(struct longword_cpu *cpu, longword_register name, uint32_t value);

// Reads one of FP0 to FP7 into `longs[0]` to `longs[2]`, as the long words that it has in memory.
longword_status longword_get_float_register(struct longword_cpu *cpu, uint32_t number, uint32_t *longs);

// Sets one of FP0 to FP7 from three long words.
longword_status longword_set_float_register(struct longword_cpu *cpu,
                                            uint32_t number,
                                            const uint32_t *longs);

// Enters supervisor mode with interrupts masked, and loads A7 and the PC from addresses 0 and 4.
longword_status longword_reset(struct longword_cpu *cpu);

// Creates a remote for a CPU.
longword_status longword_remote_new(struct longword_cpu *cpu, struct longword_remote **remote);

// Frees a remote. NULL is allowed.
void longword_remote_free(struct longword_remote *remote);

// Makes the current run, or else the next one, end with `LONGWORD_REASON_REQUESTED`.
longword_status longword_remote_stop(const struct longword_remote *remote);

// Requests one interrupt of level 1 to 7, which stays pending until the CPU takes it.
longword_status longword_remote_raise_interrupt(const struct longword_remote *remote, uint32_t level);

// Asserts or withdraws an interrupt line, which is taken again and again while it is asserted and not
// masked. Level 7 is taken once for each assertion.
longword_status longword_remote_set_interrupt_line(const struct longword_remote *remote,
                                                   uint32_t level,
                                                   bool asserted);

// As `longword_remote_stop`, for a device, a handler or the host between runs.
longword_status longword_request_stop(struct longword_cpu *cpu);

// As `longword_remote_raise_interrupt`, for a device, a handler or the host between runs.
longword_status longword_raise_interrupt(struct longword_cpu *cpu, uint32_t level);

// As `longword_remote_set_interrupt_line`, for a device, a handler or the host between runs.
longword_status longword_set_interrupt_line(struct longword_cpu *cpu, uint32_t level, bool asserted);

// Runs until something stops it.
longword_status longword_run(struct longword_cpu *cpu, struct longword_stop *stop);

// Runs exactly so many instructions, unless something stops it first. What handlers run by calling back
// counts too, but is not cut short.
longword_status longword_run_for(struct longword_cpu *cpu,
                                 uint64_t instructions,
                                 struct longword_stop *stop);

// Runs until so many clock cycles have passed, unless something stops it first. The last instruction may go
// beyond them. A change between this and `longword_run_for` throws away all translations.
longword_status longword_run_cycles(struct longword_cpu *cpu, uint64_t cycles, struct longword_stop *stop);

// Runs one instruction, even if a breakpoint is on it. A pending interrupt is taken first.
longword_status longword_step(struct longword_cpu *cpu, struct longword_stop *stop);

// Calls the guest subroutine at `address`. If the reason is `LONGWORD_REASON_RETURNED`, the PC is as it
// was before. After any other stop, `longword_run` goes on with the subroutine, and the PC is the host's to
// put back. A handler may do this, up to 200 deep.
longword_status longword_call(struct longword_cpu *cpu, uint32_t address, struct longword_stop *stop);

// As `longword_call`, for at most so many instructions.
longword_status longword_call_for(struct longword_cpu *cpu,
                                  uint32_t address,
                                  uint64_t instructions,
                                  struct longword_stop *stop);

// Takes an exception through the guest's vector table, with a frame that returns to the PC. No handler is asked, and
// no time passes. A `level` from 1 to 7 makes it an interrupt. The reason is `LONGWORD_REASON_BUDGET` if it is done.
longword_status longword_enter_exception(struct longword_cpu *cpu,
                                         uint32_t vector,
                                         uint32_t level,
                                         struct longword_stop *stop);

// Does what `RTS` does, in no time. The reason is `LONGWORD_REASON_BUDGET` if it is done.
longword_status longword_leave_subroutine(struct longword_cpu *cpu, struct longword_stop *stop);

// Tells what is left of the budget, in a handler or after the run. For a device, the instruction that makes
// the access is already counted.
longword_status longword_budget_left(struct longword_cpu *cpu, uint64_t *instructions);

// Tells what is left of the budget of `longword_run_cycles`, which is negative if the last instruction has gone
// beyond it. For a device, it is what was left when the instruction began, less its wait states so far.
longword_status longword_cycles_left(struct longword_cpu *cpu,
                                     int64_t *cycles);

// Charges so many cycles: the wait states of a device, or the work of a handler.
longword_status longword_wait(struct longword_cpu *cpu, uint32_t cycles);

// Makes runs stop before the instruction at `address`. Guest memory is not changed.
longword_status longword_set_breakpoint(struct longword_cpu *cpu, uint32_t address);

// Removes the breakpoint at `address`, if there is one.
longword_status longword_remove_breakpoint(struct longword_cpu *cpu, uint32_t address);

// Chooses whether flags that the guest is about to overwrite are exact even at a fault. The default is
// true. With false, they may also be wrong at an interrupt or a requested stop. Code is then somewhat faster, and
// still resumes correctly. It has no effect once a run has had a budget. A change throws away all translations.
longword_status longword_set_exact_fault_flags(struct longword_cpu *cpu,
                                               bool exact);

// Reserves a space with nothing mapped, and tells where guest address 0 lies in the host.
longword_status longword_space_new(struct longword_space **space, uint8_t **base);

// Releases a space, which lasts until its CPUs are freed too. NULL is allowed.
void longword_space_free(struct longword_space *space);

// Declares what guest code may do with each 4 KiB page that a range touches. The host's pages must allow
// just that: map before granting, and revoke before unmapping. Calls must not overlap in time.
longword_status longword_space_set_permission(const struct longword_space *space,
                                              uint32_t address,
                                              uint32_t length,
                                              longword_permission permission);

// Declares whether pages can be written through another mapping, as those of shared memory can. Code in such
// pages needs no flush, like that in pages which the guest may write. `LONGWORD_PERMISSION_NONE` withdraws this.
longword_status longword_space_set_aliased(const struct longword_space *space,
                                           uint32_t address,
                                           uint32_t length,
                                           bool is_aliased);

// Tells what was last declared for the page that holds `address`.
longword_status longword_space_get_permission(const struct longword_space *space,
                                              uint32_t address,
                                              longword_permission *permission);

// Tells every CPU that code in a range may have changed, or is about to. On return, none runs that code again
// before it has compared it with memory.
longword_status longword_space_flush_code(const struct longword_space *space,
                                          uint32_t address,
                                          uint32_t length);

// Forks the process, and keeps this CPU, which must be in a space, usable on both sides. `*child` is the
// child's process ID, or 0 in the child, which may use no other CPU that existed before. A CPU with
// paged memory of its own survives a plain `fork`.
longword_status longword_fork(struct longword_cpu *cpu, int32_t *child);

// The cause of this thread's latest failure, valid until its next one.
const char *longword_last_error(void);

// The release of the library, such as "0.1.0".
const char *longword_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LONGWORD_H */
