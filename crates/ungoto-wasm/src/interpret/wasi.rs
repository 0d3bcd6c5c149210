//! WASI for the interpreter: arguments, environment, the standard streams, clocks, random bytes and exit.
//!
//! No directory is ever open, so each call on a file or a path finds a bad descriptor.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant, SystemTime};

use super::bounds::{OUT_OF_MEMORY, from_bytes, span};
use super::{Bits, Stop};
use crate::wasi_calls::{Call, Snapshot};

const BAD_DESCRIPTOR: u32 = 8;
const INVALID: u32 = 28;
const IO_ERROR: u32 = 29;
const UNSUPPORTED: u32 = 58;
const BROKEN_PIPE: u32 = 64;
const NOT_SEEKABLE: u32 = 70;

/// What a program is given. Its streams are the process's own.
#[derive(Debug, Default)]
pub struct Wasi {
    args: Vec<Vec<u8>>,
    environment: Vec<Vec<u8>>,
    is_closed: [bool; 3],
    started: Option<Instant>,
}

struct Guest<'a>(&'a mut [u8]);

impl Guest<'_> {
    fn bytes(&mut self, address: Bits, count: Bits) -> Result<&mut [u8], Stop> {
        span(address, count, self.0.len()).map(|span| &mut self.0[span]).ok_or(OUT_OF_MEMORY)
    }

    fn read(&mut self, address: Bits, size: Bits) -> Result<Bits, Stop> {
        self.bytes(address, size).map(|bytes| from_bytes(bytes))
    }

    fn write(&mut self, address: Bits, size: usize, number: Bits) -> Result<(), Stop> {
        self.bytes(address, size as Bits).map(|bytes| bytes.copy_from_slice(&number.to_le_bytes()[..size]))
    }
}

impl Wasi {
    /// `args` starts with the program's name. Each variable is `NAME=VALUE`.
    pub fn new(args: Vec<Vec<u8>>, environment: Vec<Vec<u8>>) -> Self {
        Wasi { args, environment, ..Wasi::default() }
    }

    /// Gives the error number.
    pub(super) fn call(&mut self, call: Call, args: &[Bits], memory: &mut [u8]) -> Result<u32, Stop> {
        let name = call.name;
        let guest = &mut Guest(memory);
        let strings = if name.starts_with("args") { &self.args } else { &self.environment };
        match name {
            "args_sizes_get" | "environ_sizes_get" => {
                guest.write(args[0], 4, strings.len() as Bits)?;
                guest.write(args[1], 4, strings.iter().map(|string| string.len() as Bits + 1).sum())?;
            }
            "args_get" | "environ_get" => {
                let mut next = args[1];
                for (string, index) in strings.iter().zip(0..) {
                    guest.write(args[0] + 4 * index, 4, next)?;
                    guest
                        .bytes(next, string.len() as Bits + 1)?
                        .copy_from_slice(&[string, &[0][..]].concat());
                    next += string.len() as Bits + 1;
                }
            }
            "clock_res_get" | "clock_time_get" if args[0] > 3 => return Ok(INVALID),
            "clock_res_get" => guest.write(args[1], 8, 1)?,
            "clock_time_get" => guest.write(args[2], 8, self.now(args[0]))?,
            "random_get" if getrandom::fill(guest.bytes(args[0], args[1])?).is_err() => return Ok(IO_ERROR),
            "random_get" | "sched_yield" => {}
            "poll_oneoff" => return self.poll(call.snapshot, guest, args),
            "proc_exit" => return Err(Stop::Exit(args[0] as u32)),
            "proc_raise" => return Ok(UNSUPPORTED),
            _ if self.is_closed.get(args[0] as usize) == Some(&false) => {
                return self.on_stream(call, guest, args);
            }
            _ => return Ok(BAD_DESCRIPTOR),
        }
        Ok(0)
    }

    /// In nanoseconds. Clock 0 tells the date, and the others count from their first use.
    fn now(&mut self, clock: Bits) -> Bits {
        match clock {
            0 => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos(),
            _ => self.started.get_or_insert_with(Instant::now).elapsed().as_nanos(),
        }
    }

    fn on_stream(&mut self, call: Call, guest: &mut Guest<'_>, args: &[Bits]) -> Result<u32, Stop> {
        const MAY_READ: Bits = 1 << 1;
        const MAY_WRITE: Bits = 1 << 6;
        let stream = args[0] as usize;
        let is_terminal =
            || [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()][stream];
        match (call.name, stream) {
            ("fd_close", _) => self.is_closed[stream] = true,
            ("fd_fdstat_get", _) => {
                let rights = if stream == 0 { MAY_READ } else { MAY_WRITE };
                guest.write(args[1], 16, (2 * Bits::from(is_terminal())) | rights << 64)?;
                guest.write(args[1] + 16, 8, rights)?;
            }
            ("fd_filestat_get", _) => {
                let size = if call.snapshot == Snapshot::Unstable { 56 } else { 64 };
                guest.bytes(args[1], size)?.fill(0);
                guest.write(args[1] + 16, 1, 2 * Bits::from(is_terminal()))?;
            }
            ("fd_read", 0) | ("fd_write", 1 | 2) => return transfer(guest, args),
            ("fd_seek" | "fd_tell" | "fd_pread" | "fd_pwrite", _) => return Ok(NOT_SEEKABLE),
            _ => return Ok(BAD_DESCRIPTOR),
        }
        Ok(0)
    }

    /// A stream is always ready. Without one, this sleeps until the first clock is due.
    fn poll(&mut self, snapshot: Snapshot, guest: &mut Guest<'_>, args: &[Bits]) -> Result<u32, Stop> {
        // The older subscription has an identifier before its clock.
        let (size, clock_offset) = if snapshot == Snapshot::Unstable { (56, 24) } else { (48, 16) };
        let mut waits = Vec::new();
        for at in (0..args[2]).map(|index| args[0] + size * index) {
            let kind = guest.read(at + 8, 1)?;
            let clock = at + clock_offset;
            let is_absolute = guest.read(clock + 24, 2)? & 1 == 1;
            let start = if is_absolute { self.now(guest.read(clock, 4)?) } else { 0 };
            let delay = if kind == 0 { guest.read(clock + 8, 8)?.saturating_sub(start) } else { 0 };
            waits.push((delay, guest.read(at, 8)?, kind));
        }
        let Some(&(least, ..)) = waits.iter().min() else { return Ok(INVALID) };
        std::thread::sleep(Duration::from_nanos(least as u64));
        waits.retain(|wait| wait.0 == least);
        for (&(_, user_data, kind), index) in waits.iter().zip(0..) {
            guest.write(args[1] + 32 * index, 16, user_data | kind << 80)?;
            guest.write(args[1] + 32 * index + 16, 16, (kind != 0).into())?;
        }
        guest.write(args[3], 4, waits.len() as Bits).map(|()| 0)
    }
}

/// `fd_read` or `fd_write`. A read fills one buffer at most, so that it never waits with bytes in hand.
fn transfer(guest: &mut Guest<'_>, args: &[Bits]) -> Result<u32, Stop> {
    let mut total = 0;
    for vector in (0..args[2]).map(|index| args[1] + 8 * index) {
        let address = guest.read(vector, 4)?;
        let count = guest.read(vector + 4, 4)?;
        let bytes = guest.bytes(address, count)?;
        let outcome = match args[0] {
            0 if bytes.is_empty() => continue,
            0 => io::stdin().read(bytes),
            1 => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()).map(|()| bytes.len()),
            _ => io::stderr().write_all(bytes).map(|()| bytes.len()),
        };
        match outcome {
            Ok(count) => total += count as Bits,
            Err(error) => {
                return Ok(if error.kind() == io::ErrorKind::BrokenPipe { BROKEN_PIPE } else { IO_ERROR });
            }
        }
        if args[0] == 0 {
            break;
        }
    }
    guest.write(args[3], 4, total).map(|()| 0)
}
