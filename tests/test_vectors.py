"""Random chains of vector operations, which mix the forms that Python holds vectors in, against wasmtime."""

import os
import random

import pytest
import wasmtime

SEEDS = int(os.environ.get("VECTOR_SEEDS", "12"))
SCALARS = {"i8x16": "i32", "i16x8": "i32", "i32x4": "i32", "i64x2": "i64", "f32x4": "f32", "f64x2": "f64"}
STEMS = """add sub mul div neg abs min max pmin pmax sqrt ceil floor trunc nearest eq ne lt le gt ge add_sat
    sub_sat avgr q15mulr_sat popcnt swizzle narrow extend_low extend_high extmul_low extmul_high dot demote
    extadd_pairwise trunc_sat convert convert_low promote_low and or xor andnot not bitselect"""
KEEPS_BITS = {"neg", "abs", "pmin", "pmax", "eq", "ne", "lt", "le", "gt", "ge"}
LOADS = "load load8x8_s load8x8_u load16x4_s load16x4_u load32x2_s load32x2_u load32_zero load64_zero"
LOADS = LOADS.split() + [f"load{bits}_splat" for bits in (8, 16, 32, 64)]


@pytest.fixture(scope="module")
def operations():
    """Each operation from vectors to a vector, with its number of arguments."""
    engine = wasmtime.Engine()
    names = [
        f"{shape}.{stem}{source}{suffix}"
        for shape in [*SCALARS, "v128"]
        for stem in STEMS.split()
        for source in ["", *(f"_{other}" for other in SCALARS)]
        for suffix in ["", "_s", "_u", "_zero", "_s_zero", "_u_zero"]
    ]
    found = []
    for name in names:
        for count in 1, 2, 3:
            text = f"(module (func (param v128) (result v128) {'local.get 0 ' * count} {name}))"
            try:
                module = wasmtime.wat2wasm(text)
            except wasmtime.WasmtimeError:
                break
            try:
                wasmtime.Module.validate(engine, module)
                found.append((name, count))
            except wasmtime.WasmtimeError:
                pass
    assert len(found) > 170
    return found


class Writer:
    def __init__(self, seed, operations):
        self.chance = random.Random(seed)
        # A few operations at a time make long runs in one form.
        self.operations = self.chance.sample(operations, self.chance.choice([4, 12, 60]))

    def address(self):
        return f"offset={self.chance.randrange(64)} (local.get $p)"

    def local(self):
        return f"$v{self.chance.randrange(4)}"

    def lane_of(self, shape):
        return self.chance.randrange(int(shape.split("x")[1]))

    def scalar(self, ty, depth):
        chance = self.chance
        shape = chance.choice([shape for shape in SCALARS if SCALARS[shape] == ty])
        sign = chance.choice(["_s", "_u"]) if shape in ("i8x16", "i16x8") else ""
        names = [f"{shape}.extract_lane{sign} {self.lane_of(shape)}"]
        if ty == "i32":
            other = chance.choice(["i8x16", "i16x8", "i32x4", "i64x2"])
            names += [f"{other}.bitmask", f"{other}.all_true", "v128.any_true"]
        return f"({chance.choice(names)} {self.vector(depth - 1)})"

    def leaf(self):
        chance = self.chance
        edges = [chance.choice([0, 0, 1, 127, 128, 255, chance.randrange(256)]) for _ in range(16)]
        constant = f"(v128.const i8x16 {' '.join(map(str, edges))})"
        load = f"(v128.{chance.choice(['load', chance.choice(LOADS)])} {self.address()})"
        return chance.choice([constant, load, load, *[f"(local.get {self.local()})"] * 4])

    def vector(self, depth):
        if depth <= 0:
            return self.leaf()
        chance = self.chance
        shape = chance.choice(list(SCALARS))
        ty = SCALARS[shape]
        one, other = (lambda: self.vector(depth - 1)), (lambda: self.vector(depth - 2))
        match chance.randrange(16):
            case 0:
                return f"({shape}.splat {self.scalar(ty, depth)})"
            case 1:
                return f"({shape}.replace_lane {self.lane_of(shape)} {one()} {self.scalar(ty, depth - 1)})"
            case 2:
                width = chance.choice([1, 2, 4, 8])
                starts = [chance.randrange(0, 32, width) for _ in range(16 // width)]
                lanes = " ".join(str(start + byte) for start in starts for byte in range(width))
                return f"(i8x16.shuffle {lanes} {one()} {other()})"
            case 3 if shape[0] == "i":
                count = chance.choice([f"(i32.const {chance.randrange(70)})", self.scalar("i32", depth - 1)])
                return f"({shape}.{chance.choice(['shl', 'shr_s', 'shr_u'])} {one()} {count})"
            case 4:
                return f"(select {one()} {other()} {self.scalar('i32', depth - 1)})"
            case 5:
                return f"(v128.bitselect {one()} {other()} ({shape}.eq {other()} {other()}))"
            case 6:
                bits = int(shape[1:].split("x")[0])
                offset, pointer = self.address().split(" ", 1)
                return f"(v128.load{bits}_lane {offset} {self.lane_of(shape)} {pointer} {one()})"
        return self.operation(depth)

    def operation(self, depth):
        name, count = self.chance.choice(self.operations)
        shape, stem = name.split(".")
        text = f"({name} {' '.join(self.vector(depth - 1 - index) for index in range(count))})"
        if shape[0] != "f" or stem in KEEPS_BITS:
            return text
        # The bits of a NaN are an engine's to choose.
        is_number = f"({shape}.eq (local.get $t) (local.get $t))"
        return f"(v128.bitselect (local.tee $t {text}) (v128.const i64x2 0 0) {is_number})"

    def statement(self):
        chance = self.chance
        value = self.vector(chance.randrange(4))
        match chance.randrange(8):
            case 0:
                return f"(v128.store {self.address()} {value})"
            case 1:
                bits = chance.choice([8, 16, 32, 64])
                offset, pointer = self.address().split(" ", 1)
                return f"(v128.store{bits}_lane {offset} {chance.randrange(128 // bits)} {pointer} {value})"
            case 2:
                return f"(if {self.scalar('i32', 2)} (then (local.set {self.local()} {value})))"
        return f"(local.set {self.local()} {value})"

    def function(self, name):
        results = "".join(
            f"(v128.store offset={128 + 16 * n} (i32.const 0) (local.get $v{n}))" for n in range(4)
        )
        return f"""(func (export "{name}") (param $p i32) (local $turn i32) (local $t v128)
          (local $v0 v128) (local $v1 v128) (local $v2 v128) (local $v3 v128)
          (loop {" ".join(self.statement() for _ in range(6))}
            (br_if 0 (i32.lt_u (local.tee $turn (i32.add (local.get $turn) (i32.const 1))) (i32.const 3))))
          {results})"""


def traps(call, trap):
    try:
        call()
    except trap:
        return True
    return False


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_vector_code_leaves_memory_as_wasmtime_does(load, operations, seed):
    names = [f"f{index}" for index in range(12)]
    functions = [Writer(f"{seed} {name}", operations).function(name) for name in names]
    text = f'(module (memory (export "memory") 1) {" ".join(functions)})'
    store = wasmtime.Store()
    theirs = wasmtime.Instance(store, wasmtime.Module(store.engine, text), []).exports(store)
    module = load(text, "--verify-each", f"-O{'2201'[seed % 4]}")
    ours = module.instantiate().exports

    chance = random.Random(seed)
    for name in names:
        # The last pointer is so near the end that some accesses cross it.
        for pointer in 0, 3, 65536 - 72:
            data = bytes(
                chance.choice([0, 0, 63, 64, 127, 128, 255, chance.randrange(256)]) for _ in range(72)
            )
            theirs["memory"].write(store, data, pointer)
            ours.memory.write(pointer, data)
            expected = traps(lambda: theirs[name](store, pointer), wasmtime.Trap)  # noqa: B023
            assert traps(lambda: ours[name](pointer), module.Trap) == expected, name  # noqa: B023
            assert ours.memory.read(0, 65536) == theirs["memory"].read(store), name
