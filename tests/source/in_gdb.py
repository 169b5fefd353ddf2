"""Runs inside gdb for run.py, which calls main(). It reads the variables at the first hits of some places."""

import json
import os

import gdb

NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM)


def plain(value, depth=0):
    """A number, a dictionary of members, or None."""
    try:
        kind = value.type.strip_typedefs()
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            return int(value.referenced_value().address)
        if kind.code in NUMBERS and kind.sizeof <= 8:
            return None if value.is_optimized_out or "synthetic" in str(value) else int(value)
        if kind.code == gdb.TYPE_CODE_STRUCT and depth < 3:
            return {field.name: plain(value[field], depth + 1) for field in kind.fields() if field.name}
    except (gdb.error, TypeError):
        pass
    return None


def variables(place):
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME and not (frame.name() or "").startswith(place["function"]):
        frame = frame.older()
    if place["function"] not in (frame.name() or ""):
        return {}
    line = 0 if place["is_entry"] else int(place["probe"].rsplit(":", 1)[1])
    found = {}
    block = frame.block()
    while True:
        for symbol in block:
            # gdb shows whatever is in the place of a variable that has not been declared yet.
            is_declared = symbol.is_variable and symbol.line < line
            is_of_compiler = symbol.name.startswith(("~", ".", "&", "__"))
            if (symbol.is_argument or is_declared) and symbol.name not in found and not is_of_compiler:
                try:
                    found[symbol.name] = plain(symbol.value(frame))
                except gdb.error:
                    found[symbol.name] = None
        if block.function is not None:
            return found
        block = block.superblock


class Reader(gdb.Breakpoint):
    def __init__(self, place, most):
        super().__init__(f"'{place['function']}'" if place["is_entry"] else f"*{place['address']}", internal=True)
        self.place, self.most, self.hits = place, most, []

    def stop(self):
        if len(self.hits) < self.most:
            self.hits.append(variables(self.place))
        return len(self.hits) == self.most


def main():
    with open(os.environ["SONDE_GDB_TASK"]) as file:
        task = json.load(file)
    gdb.execute("handle SIGURG nostop noprint")
    gdb.execute("set language c++")
    gdb.execute(f"tbreak *'{task['start']}'")
    gdb.execute("run")
    readers = [Reader(place, task["hits"]) for place in task["places"]]
    gdb.execute("set language auto")
    # gdb may lose track of threads that are exiting, so it stops before that.
    gdb.execute("catch syscall exit_group")
    end = gdb.breakpoints()[-1]
    while end.hit_count == 0:
        for reader in readers:
            if reader.enabled and len(reader.hits) == reader.most:
                reader.enabled = False
        gdb.execute("continue", to_string=True)
    with open(task["answer"], "w") as file:
        json.dump([reader.hits for reader in readers], file)
