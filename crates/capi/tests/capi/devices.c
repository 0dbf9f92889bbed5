// What a device may do from inside its callback.
#include "support.h"

enum { BUFFER = 0x4000, WINDOW = 0x200000, BANKS = 0x1000000, BANK_BYTES = 0x100, JSR_A1 = 0x4e91 };

static uint32_t accesses;

// A 68000 whose hot loop writes D7 to a device, and then runs one more instruction.
static longword_cpu *board(longword_write_callback write, uint16_t next) {
    longword_cpu *cpu = machine(LONGWORD_MODEL_M68000);
    LOAD(cpu, START, MOVE_D7_TO_A0, next, DBF_D7, -6, EXIT);
    OK(longword_map_device(cpu, FREE, 2, NULL, write, cpu));
    accesses = 0;
    return cpu;
}

static void finish(longword_cpu *cpu) {
    bool is_native;
    uint64_t entries;
    OK(longword_is_native(cpu, &is_native));
    OK(longword_counter(cpu, "native_entries", &entries));
    CHECK(is_native == (entries > 0));
    OK(longword_free(cpu));
}

static bool look(void *cpu, uint32_t offset, uint32_t bytes, uint32_t *value) {
    uint64_t left;
    OK(longword_budget_left(cpu, &left));
    CHECK(left == 10000 - 3 * accesses - 1 && offset == 0 && bytes == 4);
    CHECK(GET(cpu, PC) == START && GET(cpu, D1) == accesses && GET(cpu, D7) == TURNS - 1 - accesses);
    CHECK(GET(cpu, A7) == RAM_BYTES && GET(cpu, SR) == 0x2700);
    CHECK(GET(cpu, ISP) == RAM_BYTES);
    OK(longword_translate(cpu, FREE, 5, value));
    CHECK(*value == FREE);
    FAILS(longword_set_register(cpu, LONGWORD_REGISTER_D0, 0), BUSY, "callback");
    FAILS(longword_map_ram(cpu, WINDOW, 1), BUSY, "callback");
    FAILS(longword_read_value(cpu, FREE, 4, value), UNMAPPED, "0x00100000");
    *value = ++accesses;
    return true;
}

static void a_device_sees_the_registers_and_the_time(void) {
    longword_cpu *cpu = machine(LONGWORD_MODEL_M68000);
    LOAD(cpu, START, MOVE_A0_TO_D0, ADDQ_1_D1, DBF_D7, -6, EXIT);
    OK(longword_map_device(cpu, FREE, 4, look, NULL, cpu));
    accesses = 0;
    ENDS(longword_run_for(cpu, 10000, &stop), EXCEPTION);
    CHECK(GET(cpu, D0) == TURNS);
    finish(cpu);
}

// Adds to a long in RAM, and loads a routine that adds 1 or 2 to D0.
static bool transfer(void *cpu, uint32_t offset, uint32_t bytes, uint32_t value) {
    uint8_t routine[4];
    uint32_t sum;
    OK(longword_read_value(cpu, BUFFER, 4, &sum));
    OK(longword_write_value(cpu, BUFFER, 4, sum + value));
    OK(longword_read(cpu, ROUTINE, routine, sizeof routine));
    routine[0] = value < 100 ? 0x54 : 0x52;
    OK(longword_write(cpu, ROUTINE, routine, sizeof routine));
    return offset == 0 && bytes == 2;
}

static void a_device_does_dma_to_data_and_to_code(void) {
    longword_cpu *cpu = board(transfer, JSR_A1);
    uint32_t sum;
    LOAD(cpu, ROUTINE, ADDQ_1_D0, RTS);
    SET(cpu, A1, ROUTINE);
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    OK(longword_read_value(cpu, BUFFER, 4, &sum));
    CHECK(sum == TURNS * (TURNS - 1) / 2 && GET(cpu, D0) == TURNS + 100);
    finish(cpu);
}

static bool request(void *cpu, uint32_t offset, uint32_t bytes, uint32_t value) {
    OK(value == 30 ? longword_request_stop(cpu) : LONGWORD_STATUS_OK);
    OK(value == 20 ? longword_raise_interrupt(cpu, 7) : longword_set_interrupt_line(cpu, 7, value == 10));
    return offset == 0 && bytes == 2;
}

static void a_device_ends_the_slice_and_interrupts(void) {
    longword_cpu *cpu = board(request, ADDQ_1_D0);
    OK(longword_on_exception(cpu, LONGWORD_VECTOR_AUTOVECTOR + 7, stop_run, NULL));
    ENDS(longword_run(cpu, &stop), REQUESTED);
    CHECK(GET(cpu, PC) == START + 2 && GET(cpu, D7) == 30);
    for (uint32_t turn = 20; turn > 0; turn -= 10) {
        ENDS(longword_run(cpu, &stop), EXCEPTION);
        CHECK(stop.exception.vector == LONGWORD_VECTOR_AUTOVECTOR + 7);
        CHECK(GET(cpu, PC) == START + 2 && GET(cpu, D7) == turn);
    }
    OK(longword_request_stop(cpu));
    ENDS(longword_run(cpu, &stop), REQUESTED);
    OK(longword_raise_interrupt(cpu, 7));
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(stop.exception.vector == LONGWORD_VECTOR_AUTOVECTOR + 7 && GET(cpu, D7) == 10);
    finish(cpu);
}

static bool switch_bank(void *cpu, uint32_t offset, uint32_t bytes, uint32_t value) {
    OK(longword_switch_bank(cpu, WINDOW, BANKS + value % 2 * BANK_BYTES));
    return offset == 0 && bytes == 2;
}

static bool map_bank(void *cpu, uint32_t offset, uint32_t bytes, uint32_t value) {
    OK(longword_unmap(cpu, WINDOW));
    OK(longword_map_mirror(cpu, WINDOW, BANK_BYTES, BANKS + value % 2 * BANK_BYTES, BANK_BYTES));
    return offset == 0 && bytes == 2;
}

static void a_device_changes_banks(longword_write_callback write) {
    longword_cpu *cpu = board(write, JSR_A1);
    OK(longword_map_ram(cpu, BANKS, 2 * BANK_BYTES));
    OK(longword_map_mirror(cpu, WINDOW, BANK_BYTES, BANKS, BANK_BYTES));
    LOAD(cpu, WINDOW, ADDQ_1_D0, RTS);
    OK(longword_switch_bank(cpu, WINDOW, BANKS + BANK_BYTES));
    LOAD(cpu, WINDOW, ADDQ_1_D1, RTS);
    SET(cpu, A1, WINDOW);
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(GET(cpu, D0) == TURNS / 2 && GET(cpu, D1) == TURNS / 2);
    finish(cpu);
}

static bool vanish(void *cpu, uint32_t offset, uint32_t bytes, uint32_t value) {
    accesses++;
    OK(value == 10 ? longword_unmap(cpu, FREE) : LONGWORD_STATUS_OK);
    return offset == 0 && bytes == 2;
}

static void a_device_unmaps_itself(void) {
    longword_cpu *cpu = board(vanish, ADDQ_1_D0);
    OK(longword_on_exception(cpu, LONGWORD_VECTOR_BUS_ERROR, stop_run, NULL));
    ENDS(longword_run(cpu, &stop), EXCEPTION);
    CHECK(stop.exception.address == FREE && GET(cpu, D7) == 9 && accesses == TURNS - 10);
    finish(cpu);
}

int main(void) {
    while (next_settings()) {
        a_device_sees_the_registers_and_the_time();
        a_device_does_dma_to_data_and_to_code();
        a_device_ends_the_slice_and_interrupts();
        a_device_changes_banks(switch_bank);
        a_device_changes_banks(map_bank);
        a_device_unmaps_itself();
    }
    return 0;
}
