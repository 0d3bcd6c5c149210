//! The binary form: `docs/ir.md` gives the layout.
//!
//! Numbers are LEB128, and every word is an index into one table of strings. The reader allocates only for
//! what it has read, so a damaged count costs no more than the file's size.

use rustc_hash::FxHashMap;

use super::document::{Document, VERSION, check_version};
use super::draft::{
    Draft, DraftBlock, Ending, Mention, Operand, Statement, Way, Word, is_name_character, is_numbered,
};
use crate::limits::{MAX_INPUT_BYTES, too_large};
use crate::{Case, Error, Location, Position, Region, RegionData, RegionKind, Result};

pub(super) const MAGIC: &[u8] = b"\0uir";

/// FNV-1a. Any one changed byte changes it.
#[doc(hidden)]
pub fn checksum(bytes: &[u8]) -> [u8; 4] {
    bytes
        .iter()
        .fold(0x811C_9DC5u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        .to_le_bytes()
}

#[derive(Default)]
pub(super) struct Writer {
    out: Vec<u8>,
    strings: Vec<String>,
    indices: FxHashMap<String, usize>,
    function_count: usize,
    /// How many values of this function have been mentioned, and the number that each got.
    value_count: usize,
    numbers: Vec<Option<usize>>,
}

impl Writer {
    fn wide(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.out.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.out.push(number as u8);
    }

    fn number(&mut self, number: usize) {
        self.wide(number as u64);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.out.extend_from_slice(bytes);
    }

    /// The empty string is 0.
    fn intern(&mut self, text: &str) -> usize {
        self.indices.get(text).copied().or(text.is_empty().then_some(0)).unwrap_or_else(|| {
            self.strings.push(text.to_owned());
            self.indices.insert(text.to_owned(), self.strings.len());
            self.strings.len()
        })
    }

    fn word(&mut self, text: &str) {
        let index = self.intern(text);
        self.number(index);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len());
        for item in items {
            write(self, item);
        }
    }

    fn region(&mut self, region: Option<u32>) {
        self.wide(region.map_or(0, |region| u64::from(region) + 1));
    }

    /// How many values back; 0 for a new one.
    fn distance(&mut self, mention: Mention) -> usize {
        let distance = self.numbers[mention.id].map_or(0, |number| self.value_count - number);
        if distance == 0 {
            self.numbers[mention.id] = Some(self.value_count);
            self.value_count += 1;
        }
        distance
    }

    fn definition(&mut self, mention: Mention, ty: &str) {
        let distance = self.distance(mention);
        self.number(distance << 1 | usize::from(!ty.is_empty()));
        if !ty.is_empty() {
            self.word(ty);
        }
    }

    fn operand(&mut self, operand: &Operand<'_>) {
        let number = match *operand {
            Operand::Value(mention) => self.distance(mention) << 1,
            Operand::Constant(word) => self.intern(word.text) << 2 | 1,
            Operand::Undefined(word) => self.intern(word.text) << 2 | 3,
        };
        self.number(number);
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        self.word(statement.op.text);
        self.number(statement.results.len() << 1 | usize::from(statement.position.0 != 0));
        for &(mention, ty) in &statement.results {
            self.definition(mention, ty.map_or("", |ty| ty.text));
        }
        self.list(&statement.args, Self::operand);
        if statement.position.0 != 0 {
            self.wide(statement.position.0.into());
        }
    }

    fn ending(&mut self, ending: &Ending<'_>) {
        match ending {
            Ending::Unreachable => self.number(0),
            Ending::Jump(_) => self.number(1),
            Ending::Switch(selector, cases, ways) => {
                self.number(2);
                self.operand(selector);
                self.list(cases, |this, case| {
                    this.wide(case.value);
                    this.wide(case.branch.into());
                });
                self.number(ways.len());
            }
            Ending::Return(values) => {
                self.number(3);
                self.list(values, Self::operand);
            }
            Ending::TailCall(statement) | Ending::Throw(statement) => {
                self.number(if matches!(ending, Ending::Throw(_)) { 5 } else { 4 });
                self.statement(statement);
            }
            Ending::Try(statement, exception, _) => {
                self.number(6);
                self.statement(statement);
                self.definition(*exception, "");
            }
        }
        for way in ending.ways() {
            self.number(way.target);
            self.list(&way.args, Self::operand);
        }
    }

    pub fn function(&mut self, draft: &Draft<'_>) {
        self.numbers = vec![None; draft.value_names.len()];
        self.value_count = 0;
        self.function_count += 1;
        self.word(draft.name.text);
        self.list(&draft.results, |this, ty| this.word(ty.text));
        self.list(&draft.regions, |this, region| {
            this.region(region.parent.map(Region::as_u32));
            this.wide(u64::from(region.tag) << 1 | u64::from(region.kind == RegionKind::Handler));
        });
        self.list(&draft.blocks, |this, block| {
            this.word(if is_numbered(block.name, 'b') { "" } else { block.name });
            this.region(block.region);
            this.list(&block.params, |this, &(mention, ty)| this.definition(mention, ty.text));
            this.list(&block.statements, Self::statement);
            this.ending(&block.ending);
        });
        let names =
            self.numbers.iter().zip(&draft.value_names).filter_map(|(&number, &name)| Some((number?, name)));
        self.list(
            &names.filter(|pair| !is_numbered(pair.1, '%')).collect::<Vec<_>>(),
            |this, &(number, name)| {
                this.number(number);
                this.word(name);
            },
        );
    }

    pub fn finish(mut self, set_name: &str, declarations: &[u8]) -> Vec<u8> {
        let functions = std::mem::replace(&mut self.out, MAGIC.to_vec());
        let strings = std::mem::take(&mut self.strings);
        self.wide(VERSION);
        self.bytes(set_name.as_bytes());
        self.bytes(declarations);
        self.list(&strings, |this, string| this.bytes(string.as_bytes()));
        self.number(self.function_count);
        self.out.extend(functions);
        self.out.extend(checksum(&self.out));
        self.out
    }
}

pub(super) fn read_set_name(input: &[u8]) -> Option<&str> {
    let mut reader = Reader::new(&input[MAGIC.len()..]);
    reader.wide().and_then(|_| reader.string()).ok()
}

pub(super) fn read(input: &[u8]) -> Result<Document<'_>> {
    let mut reader = Reader::new(input);
    if reader.take(MAGIC.len())? != MAGIC {
        return Err(damaged(0, "binary IR starts with the bytes `\\0uir`"));
    }
    check_version(reader.wide()?, || Location::Offset(MAGIC.len() as u64))?;
    let set_name = Word { at: reader.at, text: reader.string()? };
    let declarations = reader.bytes()?;
    let declarations_start = reader.at - declarations.len();
    let strings = reader.list(Reader::string)?;
    reader.strings.extend(strings);
    let functions = reader.list(Reader::function)?;
    let end = reader.at;
    if reader.take(4)? != checksum(&input[..end]) {
        return Err(damaged(end, "the checksum does not match the bytes before it"));
    }
    if reader.at != input.len() {
        return Err(damaged(reader.at, "the file goes on past its end"));
    }
    Ok(Document { text: None, set_name: Some(set_name), declarations, declarations_start, functions })
}

fn damaged(at: usize, message: impl Into<String>) -> Error {
    Error::invalid(message).at(Location::Offset(at as u64)).with_help("the file is damaged; write it again")
}

struct Reader<'a> {
    input: &'a [u8],
    at: usize,
    strings: Vec<&'a str>,
    /// The length of all the words so far. A few bytes can name a long one.
    spelled: usize,
    /// Of the current function.
    value_count: usize,
    region_count: usize,
    block_count: usize,
}

impl<'a> Reader<'a> {
    fn new(input: &'a [u8]) -> Self {
        Reader {
            input,
            at: 0,
            strings: vec![""],
            spelled: 0,
            value_count: 0,
            region_count: 0,
            block_count: 0,
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes =
            self.input[self.at..].get(..count).ok_or_else(|| damaged(self.at, "the file is cut short"))?;
        self.at += count;
        Ok(bytes)
    }

    fn wide(&mut self) -> Result<u64> {
        let start = self.at;
        let mut number = 0u128;
        for shift in (0..70).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u128::from(byte & 0x7F) << shift;
            if let (..0x80, Ok(number)) = (byte, u64::try_from(number)) {
                return Ok(number);
            }
        }
        Err(damaged(start, "a number has more than 64 bits"))
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let start = self.at;
        T::try_from(self.wide()?).map_err(|_| damaged(start, "a number is too large"))
    }

    fn index(&mut self, count: usize, what: &str) -> Result<usize> {
        let start = self.at;
        let index = self.number()?;
        if index < count { Ok(index) } else { Err(damaged(start, format!("there is no such {what}"))) }
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        self.number().and_then(|count| self.take(count))
    }

    fn string(&mut self) -> Result<&'a str> {
        let start = self.at;
        std::str::from_utf8(self.bytes()?).map_err(|_| damaged(start, "a string is not UTF-8"))
    }

    fn word_at(&mut self, at: usize, index: usize) -> Result<Word<'a>> {
        let text = *self.strings.get(index).ok_or_else(|| damaged(at, "there is no such string"))?;
        self.spelled += text.len();
        if self.spelled > MAX_INPUT_BYTES {
            return Err(too_large("the IR, as text,", MAX_INPUT_BYTES).at(Location::Offset(at as u64)));
        }
        Ok(Word { text, at })
    }

    fn word(&mut self) -> Result<Word<'a>> {
        let at = self.at;
        let index = self.number()?;
        self.word_at(at, index)
    }

    /// A name that the text form could hold.
    fn name(&mut self, prefix: &str) -> Result<&'a str> {
        let word = self.word()?;
        let is_plain = word.text.strip_prefix(prefix).is_some_and(|rest| rest.chars().all(is_name_character));
        if is_plain { Ok(word.text) } else { Err(damaged(word.at, "a name has odd characters")) }
    }

    fn repeat<T>(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.number().and_then(|count| self.repeat(count, item))
    }

    fn region(&mut self) -> Result<Option<u32>> {
        Ok((self.index(self.region_count + 1, "region")? as u32).checked_sub(1))
    }

    fn mention(&mut self, at: usize, distance: usize) -> Result<Mention> {
        let id =
            self.value_count.checked_sub(distance).ok_or_else(|| damaged(at, "there is no such value"))?;
        self.value_count += usize::from(distance == 0);
        Ok(Mention { id, at })
    }

    fn definition(&mut self) -> Result<(Mention, Option<Word<'a>>)> {
        let at = self.at;
        let number = self.number::<usize>()?;
        Ok((self.mention(at, number >> 1)?, (number & 1 == 1).then(|| self.word()).transpose()?))
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        let at = self.at;
        let number = self.number::<usize>()?;
        match number & 3 {
            1 => self.word_at(at, number >> 2).map(Operand::Constant),
            3 => self.word_at(at, number >> 2).map(Operand::Undefined),
            _ => self.mention(at, number >> 1).map(Operand::Value),
        }
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let op = self.word()?;
        let number = self.number::<usize>()?;
        let results = self.repeat(number >> 1, Self::definition)?;
        let args = self.list(Self::operand)?;
        Ok(Statement {
            results,
            op,
            args,
            position: Position(if number & 1 == 1 { self.number()? } else { 0 }),
        })
    }

    fn way(&mut self) -> Result<Way<'a>> {
        Ok(Way { target: self.index(self.block_count, "block")?, args: self.list(Self::operand)? })
    }

    fn ending(&mut self) -> Result<Ending<'a>> {
        let case = |this: &mut Self| Ok(Case { value: this.wide()?, branch: this.number()? });
        Ok(match self.index(7, "flow")? {
            0 => Ending::Unreachable,
            1 => Ending::Jump(self.way()?),
            2 => Ending::Switch(self.operand()?, self.list(case)?, self.list(Self::way)?),
            3 => Ending::Return(self.list(Self::operand)?),
            4 => Ending::TailCall(self.statement()?),
            5 => Ending::Throw(self.statement()?),
            _ => Ending::Try(self.statement()?, self.definition()?.0, [self.way()?, self.way()?]),
        })
    }

    fn block(&mut self) -> Result<DraftBlock<'a>> {
        let name = self.name("")?;
        let region = self.region()?;
        let params = self.list(|this| {
            let (mention, ty) = this.definition()?;
            Ok((mention, ty.ok_or_else(|| damaged(mention.at, "a parameter has no type"))?))
        })?;
        let statements = self.list(Self::statement)?;
        Ok(DraftBlock {
            name,
            params,
            region,
            statements,
            ending_span: self.at..self.at,
            ending: self.ending()?,
        })
    }

    fn function(&mut self) -> Result<Draft<'a>> {
        self.value_count = 0;
        self.region_count = 0;
        let name = self.word()?;
        let results = self.list(Self::word)?;
        let regions = self.list(|this| {
            let parent = this.region()?.map(Region::from_u32);
            let number = this.wide()?;
            this.region_count += 1;
            let kind = if number & 1 == 1 { RegionKind::Handler } else { RegionKind::Protected };
            Ok(RegionData { parent, kind, tag: (number >> 1) as u32 })
        })?;
        self.block_count = self.number()?;
        if self.block_count == 0 {
            return Err(damaged(self.at - 1, "a function has no blocks"));
        }
        let blocks = self.repeat(self.block_count, Self::block)?;
        let mut value_names = vec![""; self.value_count];
        for (id, name) in self.list(|this| Ok((this.index(this.value_count, "value")?, this.name("%")?)))? {
            value_names[id] = name;
        }
        Ok(Draft { name, results, regions, blocks, value_names })
    }
}
