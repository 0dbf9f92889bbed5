"""The map, buffers and devices."""

import array
import gc
import mmap
import pickle
import tracemalloc

import pytest

from longword import AccessKind, BusError, BusyError, Cpu, MapError, Reason, UnmappedError, Vector

from guest import CODE, DATA, END, FREE, RAM_BYTES, RTS, finish, load, machine, repeated

CALL_FREE = "4eb8 5000"  # jsr $5000.w
ADD_ONE = bytes.fromhex(f"5280 {RTS}")
ADD_TWO = bytes.fromhex(f"5480 {RTS}")


def is_mapped(buffer: bytearray) -> bool:
    """A bytearray cannot be resized while it is exported."""
    try:
        buffer.append(0)
    except BufferError:
        return True
    buffer.pop()
    return False


def test_values_are_big_endian() -> None:
    cpu = machine()
    cpu.write_long(DATA, 0x01020304)
    cpu.write_word(DATA + 4, -2)
    cpu.write_byte(DATA + 6, 7)
    assert cpu.read(DATA, 7).hex() == "01020304fffe07"
    assert (cpu.read_byte(DATA), cpu.read_word(DATA + 1), cpu.read_long(DATA + 2)) == (1, 0x0203, 0x0304FFFE)
    with pytest.raises(OverflowError):
        cpu.write_byte(DATA, 256)


def test_write_takes_any_buffer_and_nothing_else() -> None:
    cpu = machine()
    cpu.write(DATA, memoryview(b"a-b-")[::2])
    cpu.write(DATA + 2, array.array("H", [0x6363]))
    with pytest.raises(TypeError):
        cpu.write(DATA, 4)  # type: ignore[arg-type]
    assert cpu.read(DATA, 4) == b"abcc"


def test_errors_give_the_cause_and_the_address() -> None:
    cpu = machine()
    with pytest.raises(UnmappedError, match="^no suitable memory") as unmapped:
        cpu.write(RAM_BYTES - 1, b"ab")
    with pytest.raises(MapError, match="overlaps") as refused:
        cpu.map_ram(DATA, 1)
    assert (unmapped.value.address, refused.value.address, cpu.read_byte(RAM_BYTES - 1)) == (RAM_BYTES, DATA, 0)
    assert pickle.loads(pickle.dumps(refused.value)).address == DATA


def test_a_read_that_is_far_too_long_is_refused_before_it_is_allocated() -> None:
    cpu = machine()
    tracemalloc.start()
    with pytest.raises(UnmappedError) as refusal:
        cpu.read(0, 0xFFFF_FFFF)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (refusal.value.address, peak < 1 << 22) == (RAM_BYTES, True)

    cpu.map_ram(RAM_BYTES, 3 << 20)
    assert len(cpu.read(RAM_BYTES, 3 << 20)) == 3 << 20


def test_disassembly_gives_text_and_length() -> None:
    text, length = machine("c1fc 0007").disassemble(CODE)
    assert text.startswith("muls") and length == 4


def test_translate_follows_the_mmu() -> None:
    cpu = machine()
    assert cpu.translate(FREE, 5) == FREE
    cpu.srp, cpu.tc = DATA, 0x8000
    assert cpu.translate(FREE, 5) is None


def test_mirrors_switch_between_hidden_banks() -> None:
    cpu = machine()
    for address, code in [(0x10000, ADD_ONE), (0x20000, ADD_TWO)]:
        cpu.map_rom(address, code)
        cpu.hide(address)
    cpu.map_mirror(FREE, 8, 0x10000, period=4)
    cpu.call(FREE + 4)
    cpu.switch_bank(FREE, 0x20000)
    cpu.call(FREE)
    assert cpu.d0 == 3
    assert cpu.call(0x10000).reason is Reason.EXCEPTION


def test_a_buffer_is_shared_with_the_guest() -> None:
    cpu = machine(f"52b8 5000 {END}")  # addq.l #1,$5000.w
    view = cpu.map_buffer(FREE, mmap.mmap(-1, 16))
    view[3] = 41
    finish(cpu)
    assert view[3] == 42


def test_a_view_outlives_its_mapping_and_its_cpu() -> None:
    cpu = machine()
    unmapped, orphaned = cpu.map_buffer(FREE, bytearray(b"one")), cpu.map_buffer(2 * FREE, bytearray(b"two"))
    cpu.unmap(FREE)
    del cpu
    gc.collect()
    unmapped[0] = orphaned[0] = ord("-")
    assert (bytes(unmapped), bytes(orphaned)) == (b"-ne", b"-wo")


@pytest.mark.parametrize("buffer", [b"constant", memoryview(bytearray(8))[::2]])
def test_an_unsuitable_buffer_is_refused(buffer: bytes | memoryview) -> None:
    for map_it in (machine().map_buffer, machine().map_bank):
        with pytest.raises(BufferError, match="writable and contiguous"):
            map_it(FREE, buffer)


def test_a_buffer_is_held_while_any_of_it_is_mapped() -> None:
    cpu, buffer = machine(), bytearray(0x3000)
    cpu.map_buffer(FREE, buffer)
    cpu.map_rom(FREE, b"ROM")
    # These two take away the ROM, with its padding, and not the RAM beneath it.
    cpu.unmap_range(FREE + 0x800, 0x800)
    cpu.unmap(FREE)
    cpu.unmap_range(FREE + 0x1000, 0x1000)
    cpu.unmap(FREE + 0x2000)
    cpu.unmap_range(FREE, 0x800)
    assert is_mapped(buffer)
    cpu.unmap(FREE + 0x800)
    assert not is_mapped(buffer)


def test_a_bank_takes_the_place_of_another() -> None:
    cpu, one, two = machine(f"{CALL_FREE} 4278 5000 {END}"), bytearray(ADD_ONE), bytearray(ADD_TWO)
    cpu.map_bank(FREE, one)
    finish(cpu)
    cpu.map_bank(FREE, two, rom=True)
    cpu.pc = CODE
    finish(cpu)
    assert (cpu.d0, one[0], two, is_mapped(one), is_mapped(two)) == (3, 0, ADD_TWO, False, True)
    cpu.uncover(FREE, 4)
    assert not is_mapped(two)


def test_a_refused_buffer_is_let_go() -> None:
    cpu, buffer = machine(), bytearray(4)
    with pytest.raises(MapError):
        cpu.map_buffer(DATA, buffer)
    assert not is_mapped(buffer)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("trigger", ["a000", "4a38 6000", "4e70"], ids=["handler", "device", "reset"])
def test_code_that_a_callback_changes_through_a_buffer_is_never_stale(trigger: str, native: bool) -> None:
    cpu = machine(repeated(f"{trigger} {CALL_FREE}"), native=native)
    view = cpu.map_buffer(FREE, bytearray(ADD_ONE))
    turns = iter(range(1000))

    def patch(*_: object) -> None:
        if next(turns) == 700:
            view[:] = ADD_TWO

    def read(*_: object) -> int:
        patch()
        return 0

    cpu.on_exception(Vector.A_LINE, patch)
    cpu.on_reset_instruction(patch)
    cpu.map_device(0x6000, 1, read=read)
    cpu.d7 = 1000
    assert cpu.run_for(6 * 1000).reason is Reason.BUDGET
    assert (cpu.d0, cpu.d7) == (700 + 2 * 300, 0)


@pytest.mark.parametrize("host_flushes", [False, True])
def test_code_that_is_changed_between_runs_takes_effect(host_flushes: bool) -> None:
    cpu = Cpu("68000", host_flushes=host_flushes)
    view = cpu.map_buffer(0, bytearray(ADD_ONE).ljust(0x100))
    cpu.sp = 0x100
    for _ in range(200):
        cpu.call(0)
    view[:4] = ADD_TWO
    if host_flushes:
        cpu.flush_code(0, 4)
    cpu.call(0)
    assert cpu.d0 == 202


def test_a_device_sees_each_access_and_the_machine() -> None:
    cpu = machine(f"31f8 5002 5004 {END}")  # move.w $5002.w,$5004.w
    seen: list[tuple[int, ...]] = []

    def write(cpu: Cpu, offset: int, size: int, value: int) -> None:
        seen.append((offset, size, value, cpu.pc, cpu.d1, cpu.budget_left))
        cpu.write_word(DATA, value)
        cpu.stop()

    cpu.map_device(FREE, 8, read=lambda cpu, offset, size: -offset * size, write=write)
    cpu.d1 = 9
    assert cpu.run_for(5_000_000).reason is Reason.REQUESTED
    assert (seen, cpu.read_word(DATA)) == ([(4, 2, 0xFFFC, CODE, 9, 4_999_999)], 0xFFFC)


def test_code_may_come_from_a_device() -> None:
    cpu = machine()
    cpu.map_device(FREE, 4, fetch=lambda cpu, offset, size: int.from_bytes(ADD_TWO[offset : offset + size]))
    assert (cpu.call(FREE).reason, cpu.d0) == (Reason.RETURNED, 2)


@pytest.mark.parametrize("has_callback", [False, True])
def test_a_refused_access_is_a_bus_error(has_callback: bool) -> None:
    def refuse(*_: object) -> None:
        raise BusError

    cpu = machine("11fc 002a 5001")  # move.b #42,$5001.w
    cpu.map_device(FREE, 2, write=refuse if has_callback else None)
    exception = cpu.run().exception
    assert exception and (exception.vector, exception.pc) == (Vector.BUS_ERROR, CODE)
    assert (access := exception.access)
    assert (access.address, access.kind, access.size, access.value) == (FREE + 1, AccessKind.WRITE, 1, 42)


def test_a_device_cannot_run_or_change_the_cpu() -> None:
    def read(cpu: Cpu, offset: int, size: int) -> int:
        for misuse in (cpu.run, cpu.snapshot, lambda: cpu.map_ram(0x8000, 1), lambda: setattr(cpu, "d0", 1)):
            with pytest.raises(BusyError, match="middle of an instruction"):
                misuse()
        return 5

    cpu = machine(f"1038 5000 {END}")
    cpu.map_device(FREE, 1, read=read)
    finish(cpu)
    assert cpu.d0 == 5


def test_a_device_may_unmap_itself_and_the_buffer_that_the_instruction_reads() -> None:
    cpu, buffer = machine(f"11f8 6000 5000 {END}"), bytearray(b"x")

    def write(cpu: Cpu, offset: int, size: int, value: int) -> None:
        cpu.unmap(FREE)
        cpu.unmap(0x6000)
        cpu.map_mirror(FREE, 2, CODE)
        assert is_mapped(buffer)

    cpu.map_buffer(0x6000, buffer)
    cpu.map_device(FREE, 1, write=write)
    finish(cpu)
    assert (cpu.read_word(FREE), is_mapped(buffer)) == (0x11F8, False)


def test_writes_to_rom_go_to_the_mapper_until_it_is_removed() -> None:
    cpu = machine()
    load(cpu, DATA, f"11fc 002a 5001 {RTS}")
    cpu.map_rom(FREE, b"ROM")
    seen: list[tuple[int, int, int]] = []
    cpu.on_rom_write(lambda cpu, address, size, value: seen.append((address, size, value)))
    cpu.call(DATA)
    cpu.on_rom_write(None)
    cpu.call(DATA)
    assert (seen, cpu.read(FREE, 3)) == ([(FREE + 1, 1, 42)], b"ROM")
