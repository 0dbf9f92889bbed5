// Mistakes of the client, and guests that cannot go on.
#include "guest.h"

static void still_works(void) {
    CODE(ROUTINE, ADDQ_1_D0, RTS);
    EM_D0 = 0, EM_A7 = STACK;
    CALL_EMULATOR(ROUTINE);
    CHECK(EM_D0 == 1 && EM_A7 == STACK);
}

int main(void) {
    interpret_code(hash_lookup_code_and_create_if_needed(START));
    CHECK(callback_install(count_and_return, NULL) == 0);
    start_guest();
    interrupt_generate(99), trap_install_handler(99, count_and_return, NULL), callback_remove(START);
    CHECK(callback_install(NULL, NULL) == 0);
    interpret_code(NULL);
    interpret_code(SYN68K_TO_US(START));

    trap_install_handler(A_LINE, count_and_return, NULL);
    trap_remove_handler(A_LINE);
    CODE(START, 0xa000);
    CALL_EMULATOR(START);
    still_works();

    syn68k_addr_t removed = callback_install(count_and_return, NULL);
    callback_remove(removed);
    CALL_EMULATOR(removed);
    still_works();

    CODE(START, 0x2e7c, 0x4000, 0, RTS); // move.l #$40000000,sp
    cpu_state.sr = 0x2700;
    interrupt_generate(M68K_TIMER_PRIORITY);
    CALL_EMULATOR(START);
    still_works();

    // The interrupt has outlived the double fault.
    trap_install_handler(M68K_TIMER_VECTOR, count_and_return, NULL);
    cpu_state.sr = 0x2000, EM_D0 = 0;
    CALL_EMULATOR(ROUTINE);
    CHECK(EM_D0 == 2);
}
