"""The operations of toy.rs, for the Python that the tests generate."""

MASK = 0xFFFFFFFF
state = [0] * 9


def i32_add(left, right):
    return left + right & MASK


def i32_sub(left, right):
    return left - right & MASK


def i32_and(left, right):
    return left & right


def i32_xor(left, right):
    return left ^ right


def i32_shl(left, right):
    return left << right % 32 & MASK


def i32_eq(left, right):
    return int(left == right)


def i32_lt_u(left, right):
    return int(left < right)


def i32_div_u(left, right):
    return left // right


def i32_load(address, offset=0):
    return state[(address + offset) // 4]


def i32_store(address, value, offset=0):
    state[(address + offset) // 4] = value


def global_get():
    return state[8]


def global_set(value):
    state[8] = value


def capture(value):
    return ValueError(value)


def throw(value):
    raise ValueError(value)


def throw_ref(exception):
    raise exception


def exn_payload(exception):
    return exception.args[0]


def call(value):
    state[0] = value
    return value ^ 5 if value & 3 else throw(value)


def report(function, *args):
    state[:] = [0] * 9
    try:
        outcome = function(*args)
    except ValueError:
        outcome = "exception"
    except (ZeroDivisionError, SystemExit):
        outcome = "trap"
    print(outcome, state)
