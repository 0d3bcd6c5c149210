//! A heap of names, blobs or string literals that can grow. What it has keeps its index.

use rustc_hash::FxHashMap;

use super::{Reader, write_compressed};

/// Entries may overlap, so to look up longer ones could take quadratic time.
const MAX_KNOWN_SIZE: usize = 1024;

/// How an entry shows where it ends.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Zero,
    LengthFirst,
}

pub(super) struct Heap {
    bytes: Vec<u8>,
    ending: Ending,
    /// The index of each content.
    known: FxHashMap<Box<[u8]>, u32>,
}

impl Heap {
    pub fn new(bytes: &[u8], ending: Ending) -> Self {
        Heap { bytes: bytes.to_vec(), ending, known: FxHashMap::from_iter([(Box::default(), 0)]) }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content at `index`, if it is short.
    fn entry(&self, index: u32) -> Option<&[u8]> {
        let rest = self.bytes.get(index as usize..)?;
        let rest = &rest[..rest.len().min(MAX_KNOWN_SIZE)];
        match self.ending {
            Ending::Zero => Some(&rest[..rest.iter().position(|&byte| byte == 0)?]),
            Ending::LengthFirst => {
                let mut reader = Reader::new(rest, "a heap");
                let length = reader.compressed().ok()?;
                reader.rest().get(..length as usize)
            }
        }
    }

    /// Lets [`Heap::add`] find the entry at `index`. Gives the index that it finds for that content.
    pub fn learn(&mut self, index: u32) -> u32 {
        let Some(content) = self.entry(index) else { return index };
        if let Some(&first) = self.known.get(content) {
            return first;
        }
        self.known.insert(content.into(), index);
        index
    }

    /// Learns each entry of a heap whose entries start with their length.
    pub fn learn_all(&mut self) {
        let mut starts = Vec::new();
        let mut reader = Reader::new(&self.bytes, "a heap");
        loop {
            starts.push(reader.offset() as u32);
            if reader.compressed().and_then(|length| reader.take(length as usize)).is_err() {
                break;
            }
        }
        for start in starts {
            self.learn(start);
        }
    }

    /// The index of `content`, which is appended unless it is known.
    pub fn add(&mut self, content: &[u8]) -> u32 {
        if let Some(&index) = self.known.get(content) {
            return index;
        }
        // Index 0 is always the empty entry.
        if self.bytes.is_empty() {
            self.bytes.push(0);
        }

        let index = self.bytes.len() as u32;
        match self.ending {
            Ending::Zero => self.bytes.extend(content.iter().chain(&[0])),
            Ending::LengthFirst => {
                write_compressed(content.len() as u32, &mut self.bytes);
                self.bytes.extend(content);
            }
        }
        self.known.insert(content.into(), index);
        index
    }
}
