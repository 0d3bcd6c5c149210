"""Follows the addresses of a PE file as a loader would, so that two layouts can be compared."""

import struct

IMPORTS, RESOURCES, CERTIFICATES, RELOCATIONS, DEBUG, CLI = 1, 2, 4, 5, 6, 14


class Pe:
    def __init__(self, file):
        self.file = file
        signature = struct.unpack_from("<I", file, 0x3C)[0]
        count, optional_size = struct.unpack_from("<H12xH", file, signature + 6)
        self.optional = signature + 24
        self.is_wide = file[self.optional + 1] == 2
        self.pointer = "Q" if self.is_wide else "I"
        self.base = struct.unpack_from(
            "<" + self.pointer, file, self.optional + (24 if self.is_wide else 28)
        )[0]
        self.directories = self.optional + (112 if self.is_wide else 96)
        page, block, image_size, headers_size = struct.unpack_from("<II16xII", file, self.optional + 32)

        self.memory = bytearray(image_size)
        address_end, file_end = -(-headers_size // page) * page, headers_size
        for index in range(count):
            header = self.optional + optional_size + 40 * index
            size, address, file_size, offset = struct.unpack_from("<4I", file, header + 8)
            assert (address, offset, file_size % block) == (address_end, file_end, 0)
            self.memory[address : address + file_size] = file[offset : offset + file_size]
            address_end, file_end = address + -(-size // page) * page, offset + file_size
        assert address_end == image_size
        self.overlay = file[file_end:]

    def read(self, layout, address):
        return struct.unpack_from("<" + layout, self.memory, address)

    def text(self, address):
        return bytes(self.memory[address : self.memory.index(0, address)])

    def directory(self, index):
        return struct.unpack_from("<II", self.file, self.directories + 8 * index)

    def imported_by_stub(self):
        """The library and the function that the entry point jumps to, if there is one."""
        entry = struct.unpack_from("<I", self.file, self.optional + 16)[0]
        if entry == 0:
            return None
        page, _, relocation = self.read("IIH", self.directory(RELOCATIONS)[0])
        assert page + relocation % 0x1000 == entry + 2
        names, library, slot = self.read("I8xII", self.directory(IMPORTS)[0])
        assert self.read(self.pointer, entry + 2)[0] == self.base + slot
        assert self.read("I", names) == self.read("I", slot)
        return self.text(library), self.text(self.read("I", names)[0] + 2)

    def win32_resources(self, folder=0):
        root = self.directory(RESOURCES)[0]
        found = []
        for index in range(sum(self.read("12xHH", root + folder))):
            link = self.read("4xI", root + folder + 16 + 8 * index)[0]
            if link >> 31:
                found += self.win32_resources(link - (1 << 31))
            else:
                address, size = self.read("II", root + link)
                found.append(self.memory[address : address + size])
        return found

    def debug_entries(self):
        """The stamp and the data of each kind."""
        start, size = self.directory(DEBUG)
        found = {}
        for entry in range(start, start + size, 28):
            stamp, kind, length, address, offset = self.read("4xI4x4I", entry)
            assert self.memory[address : address + length] == self.file[offset : offset + length]
            found[kind] = stamp, self.file[offset : offset + length]
        return found
