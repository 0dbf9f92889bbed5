// The maps that an emulator needs, and code that changes in them.
#include "support.h"

static uint32_t byte_at(longword_cpu *cpu, uint32_t address) {
    uint32_t value;
    OK(longword_read_value(cpu, address, 1, &value));
    return value;
}

static bool count_write(void *count, uint32_t offset, uint32_t bytes, uint32_t value) {
    ++*(int *)count;
    return offset == 0 && bytes == 2 && value < TURNS;
}

static void rom_and_devices_lie_over_ram(void) {
    longword_cpu *cpu = machine(LONGWORD_MODEL_M68000);
    int writes = 0;
    OK(longword_map_rom(cpu, 0, "\7", 1));
    OK(longword_map_device(cpu, 0x4000, 8, NULL, count_write, &writes));
    LOAD(cpu, START, MOVE_D7_TO_A0, DBF_D7, -4, EXIT);
    SET(cpu, A0, 0x4000);
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(writes == TURNS && byte_at(cpu, 0) == 7 && byte_at(cpu, 1) == 0);
    OK(longword_unmap(cpu, 0));
    CHECK(byte_at(cpu, 0) == 0 && byte_at(cpu, 1) == 1);
    OK(longword_free(cpu));
}

static void regions_are_small_cut_or_hidden(void) {
    longword_cpu *cpu = machine(LONGWORD_MODEL_M68000);
    uint32_t value;
    OK(longword_unmap_range(cpu, 0x4000, 0x1000));
    FAILS(longword_read_value(cpu, 0x3fff, 2, &value), UNMAPPED, "0x00004000");
    OK(longword_map_ram(cpu, FREE, 0x800));
    FAILS(longword_read_value(cpu, FREE + 0x7ff, 2, &value), UNMAPPED, "0x00100800");
    OK(longword_hide(cpu, FREE));
    OK(longword_write_value(cpu, FREE, 1, 9));
    OK(longword_on_exception(cpu, LONGWORD_VECTOR_BUS_ERROR, stop_run, NULL));
    LOAD(cpu, START, MOVE_A0_TO_D0, EXIT);
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(stop.exception.address == FREE && byte_at(cpu, FREE) == 9);
    OK(longword_free(cpu));
}

static void code_changes_in_the_hosts_own_ram(bool host_flushes) {
    uint8_t ram[] = {0x52, 0x80, 0x60, 0xfc}; // 1: addq.l #1,d0; bra 1b
    longword_setting all[] = {settings[0], settings[1], {"host_flushes", host_flushes}};
    longword_cpu *cpu;
    OK(longword_new(LONGWORD_MODEL_M68000, all, 3, &cpu));
    OK(longword_map_host_ram(cpu, 0, sizeof ram, ram));
    ENDS(longword_run_for(cpu, 10000, &stop), BUDGET);
    if (host_flushes)
        OK(longword_flush_all_code(cpu));
    ram[0] = 0x54;
    ENDS(longword_run_for(cpu, 1000, &stop), BUDGET);
    CHECK(GET(cpu, D0) == 5000 + 1000);
    OK(longword_free(cpu));
}

static bool note_address(void *last, uint32_t address, uint32_t bytes, uint32_t value) {
    *(uint32_t *)last = address + bytes + value;
    return true;
}

static void banks_show_the_hosts_bytes(void) {
    uint8_t bytes[] = {0, 0, 0, 0, 5};
    uint32_t last = 0;
    longword_setting all[] = {settings[0], settings[1], {"misaligned_data", 1}};
    longword_cpu *cpu;
    OK(longword_new(LONGWORD_MODEL_M68000, all, 3, &cpu));
    OK(longword_map_ram(cpu, 0, RAM_BYTES));
    prepare(cpu);
    OK(longword_map_host_bank(cpu, FREE, sizeof bytes, bytes, false));
    OK(longword_on_rom_write(cpu, note_address, &last));
    SET(cpu, A0, FREE + 1);
    LOAD(cpu, START, MOVE_D7_TO_A0, MOVE_A0_TO_D0, EXIT);
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(GET(cpu, D0) == 5 && last == FREE + 1 + 2 + TURNS - 1);

    OK(longword_write_value(cpu, 4 * 70, 4, ROUTINE));
    FAILS(longword_enter_exception(cpu, 70, 8, &stop), BAD_ARGUMENT, "8 is no interrupt level");
    FAILS(longword_enter_exception(cpu, 256, 0, &stop), BAD_ARGUMENT, "256 is no vector");
    FAILS(longword_translate(cpu, 0, 8, &last), BAD_ARGUMENT, "8 is no function code");
    CHECK(GET(cpu, SR) == 0x2700 && GET(cpu, A7) == RAM_BYTES);
    ENDS(longword_enter_exception(cpu, 70, 3, &stop), BUDGET);
    CHECK(GET(cpu, PC) == ROUTINE && GET(cpu, SR) == 0x2300);
    OK(longword_uncover(cpu, FREE, sizeof bytes));
    SET(cpu, A7, FREE + 4);
    ENDS(longword_enter_exception(cpu, 70, 0, &stop), HALTED);
    OK(longword_free(cpu));
}

static longword_action leave(longword_cpu *cpu, const longword_exception *exception, void *calls) {
    CHECK(exception->address == FREE);
    bool is_deepest = ++*(int *)calls == 200;
    OK(longword_leave_subroutine(cpu, &stop));
    CHECK(stop.reason == (is_deepest ? LONGWORD_REASON_TOO_DEEP : LONGWORD_REASON_EXCEPTION));
    return LONGWORD_ACTION_STOP;
}

static void a_handler_that_repeats_its_own_fault_comes_to_an_end(void) {
    longword_cpu *cpu = machine(LONGWORD_MODEL_M68000);
    int calls = 0;
    OK(longword_on_exception(cpu, LONGWORD_VECTOR_BUS_ERROR, leave, &calls));
    SET(cpu, A7, FREE);
    ENDS(longword_leave_subroutine(cpu, &stop), EXCEPTION);
    CHECK(calls == 200);
    OK(longword_free(cpu));
}

int main(void) {
    while (next_settings()) {
        rom_and_devices_lie_over_ram();
        regions_are_small_cut_or_hidden();
        banks_show_the_hosts_bytes();
        a_handler_that_repeats_its_own_fault_comes_to_an_end();
        code_changes_in_the_hosts_own_ram(false);
        code_changes_in_the_hosts_own_ram(true);
    }
    return 0;
}
