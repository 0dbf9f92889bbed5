// Longword behind the interface of Musashi. The guide is docs/musashi.md.
// There is one CPU, which one thread may use at a time.
#ifndef M68K__HEADER
#define M68K__HEADER

#ifdef __cplusplus
extern "C" {
#endif

// The client's options, if it has any.
#if defined(MUSASHI_CNF)
#include MUSASHI_CNF
#elif defined(__has_include)
#if __has_include("m68kconf.h")
#include "m68kconf.h"
#endif
#endif

#ifndef FALSE
#define FALSE 0
#define TRUE 1
#endif
#ifndef ARRAY_LENGTH
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef M68K_ARRAY_LENGTH
#define M68K_ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#endif

// ---- What the client defines ----

// Memory. These must return: they may neither throw nor longjmp. A value lies in the low bits.
unsigned int m68k_read_memory_8(unsigned int address);
unsigned int m68k_read_memory_16(unsigned int address);
unsigned int m68k_read_memory_32(unsigned int address);
void m68k_write_memory_8(unsigned int address, unsigned int value);
void m68k_write_memory_16(unsigned int address, unsigned int value);
void m68k_write_memory_32(unsigned int address, unsigned int value);

// Only with M68K_SEPARATE_READS: the words of instructions and of the reset vectors, and operands relative to the PC.
unsigned int m68k_read_immediate_16(unsigned int address);
unsigned int m68k_read_pcrelative_8(unsigned int address);
unsigned int m68k_read_pcrelative_16(unsigned int address);
unsigned int m68k_read_pcrelative_32(unsigned int address);

// Only for m68k_disassemble.
unsigned int m68k_read_disassembler_16(unsigned int address);

// A client may have these for Musashi's sake. They are never called: such accesses go word by word.
unsigned int m68k_read_immediate_32(unsigned int address);
unsigned int m68k_read_disassembler_8(unsigned int address);
unsigned int m68k_read_disassembler_32(unsigned int address);
void m68k_write_memory_32_pd(unsigned int address, unsigned int value);

// ---- Starting and running ----

enum {
    M68K_CPU_TYPE_INVALID, M68K_CPU_TYPE_68000, M68K_CPU_TYPE_68010, M68K_CPU_TYPE_68EC020, M68K_CPU_TYPE_68020,
    M68K_CPU_TYPE_68EC030, M68K_CPU_TYPE_68030, M68K_CPU_TYPE_68EC040, M68K_CPU_TYPE_68LC040, M68K_CPU_TYPE_68040,
    M68K_CPU_TYPE_SCC68070
};

// Call this before the first reset. It clears the hooks.
static inline void m68k_init(void);
// The default is the 68000. An unknown type is ignored.
void m68k_set_cpu_type(unsigned int cpu_type);
// Clears the interrupt lines, and loads the stack pointer and the PC from addresses 0 and 4.
// Gives its cycles, which the next slice pays.
int m68k_pulse_reset(void);
// Halts the CPU until the next reset.
void m68k_pulse_halt(void);
// Makes the current access end in a bus error once its function has returned. Elsewhere, one is taken at once.
void m68k_pulse_bus_error(void);

// Runs whole instructions until a slice of so many cycles is used up, and gives the cycles that have passed.
int m68k_execute(int cycles);
// The slice so far, and the rest of it. The current instruction has not been counted.
int m68k_cycles_run(void);
int m68k_cycles_remaining(void);
// Makes the slice longer, or shorter.
void m68k_modify_timeslice(int cycles);
// Ends the slice with the current instruction.
void m68k_end_timeslice(void);

// ---- Interrupts ----

#define M68K_IRQ_NONE 0
#define M68K_IRQ_1 1
#define M68K_IRQ_2 2
#define M68K_IRQ_3 3
#define M68K_IRQ_4 4
#define M68K_IRQ_5 5
#define M68K_IRQ_6 6
#define M68K_IRQ_7 7

// Sets the level on the interrupt pins, from 0 to 7. A rise to 7 is taken whatever the mask.
void m68k_set_irq(unsigned int level);
// One line for each level, of which the highest that is active sets the pins.
void m68k_set_virq(unsigned int level, unsigned int active);
unsigned int m68k_get_virq(unsigned int level);

// ---- Registers and contexts ----

typedef enum {
    M68K_REG_D0, M68K_REG_D1, M68K_REG_D2, M68K_REG_D3, M68K_REG_D4, M68K_REG_D5, M68K_REG_D6, M68K_REG_D7,
    M68K_REG_A0, M68K_REG_A1, M68K_REG_A2, M68K_REG_A3, M68K_REG_A4, M68K_REG_A5, M68K_REG_A6, M68K_REG_A7,
    M68K_REG_PC, M68K_REG_SR, M68K_REG_SP, M68K_REG_USP, M68K_REG_ISP, M68K_REG_MSP,
    M68K_REG_SFC, M68K_REG_DFC, M68K_REG_VBR, M68K_REG_CACR, M68K_REG_CAAR,
    M68K_REG_PREF_ADDR, M68K_REG_PREF_DATA, // Zero, since there is no prefetch queue
    M68K_REG_PPC, M68K_REG_IR,              // The address and the first word of the current instruction
    M68K_REG_CPU_TYPE
} m68k_register_t;

// Reads a register of a context, or of the CPU if `context` is NULL.
unsigned int m68k_get_reg(void *context, m68k_register_t name);
// In a memory function, this takes effect when the instruction ends.
void m68k_set_reg(m68k_register_t name, unsigned int value);

// A context holds the type, the registers, the interrupt lines and the hooks. One of all zeros is a new CPU.
unsigned int m68k_context_size(void);
// Gives the size, and fills `context` unless it is NULL.
unsigned int m68k_get_context(void *context);
void m68k_set_context(void *context);

// ---- Hooks. NULL removes one. ----

#define M68K_INT_ACK_AUTOVECTOR 0xffffffff
#define M68K_INT_ACK_SPURIOUS 0xfffffffe
// Gives the vector of an interrupt, or one of those two. Without it, the autovector is used and the level is cleared.
void m68k_set_int_ack_callback(int (*hook)(int level));
// Called for BKPT, which is then an illegal instruction.
void m68k_set_bkpt_ack_callback(void (*hook)(unsigned int data));
void m68k_set_reset_instr_callback(void (*hook)(void));
// These two answer 1 to go on at the PC, or 0 for the exception.
void m68k_set_illg_instr_callback(int (*hook)(int opcode));
void m68k_set_trap_instr_callback(int (*hook)(int number));

#define M68K_ALINE_NONE 0   // Go on at the PC
#define M68K_ALINE_EXCEPT 1 // Take the exception
#define M68K_ALINE_RTS 2    // Return as by RTS
void m68k_set_aline_hook_callback(int (*hook)(unsigned int opcode, unsigned int pc));

// Answers whether TAS may write to memory. It has the limits of a memory function.
void m68k_set_tas_instr_callback(int (*hook)(void));
// Called with the function code before each access. It has the limits of a memory function.
void m68k_set_fc_callback(void (*hook)(unsigned int code));
// Called before each instruction.
void m68k_set_instr_hook_callback(void (*hook)(unsigned int pc));
// Called after a jump, a return, a long branch or an exception, and when the client sets the PC.
void m68k_set_pc_changed_callback(void (*hook)(unsigned int pc));
// Called after CMPI.L #value,Dn, and after RTE.
void m68k_set_cmpild_instr_callback(void (*hook)(unsigned int value, int number));
void m68k_set_rte_instr_callback(void (*hook)(void));

// ---- Disassembly ----

// Each writes at most 80 characters with the final zero, and gives the instruction's length in bytes.
// For an unknown type, it writes nothing and gives 0.
static inline unsigned int m68k_disassemble(char *text, unsigned int pc, unsigned int cpu_type);
// Reads the instruction from `bytes`. If `arguments` is not NULL, all but the first word come from there instead.
unsigned int m68k_disassemble_raw(char *text, unsigned int pc, const unsigned char *bytes,
                                  const unsigned char *arguments, unsigned int cpu_type);
unsigned int m68k_is_valid_instruction(unsigned int opcode, unsigned int cpu_type);

// ---- Native speed: calls that Musashi does not have ----

#define M68K_HAS_DECLARED_MEMORY 1

// Lets the CPU reach a range at `bytes`, which are in the guest's order, without the memory functions. It replaces
// what was declared there, and NULL gives the range back to those functions. Writes to ROM still go to them.
// The bytes must stay valid until the range is declared again.
// In a memory function, it takes effect when the instruction ends. Gives 0 for a range that is empty or too long.
int m68k_declare_ram(unsigned int address, unsigned int length, void *bytes);
int m68k_declare_rom(unsigned int address, unsigned int length, const void *bytes);
// Reports that the client itself has written to declared memory that may hold code.
void m68k_code_changed(unsigned int address, unsigned int length);

#include "m68kclient.h"

#ifdef __cplusplus
}
#endif

#endif
