//! Text to drafts.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::document::{Document, check_version};
use super::draft::{Draft, DraftBlock, Ending, Mention, Operand, Statement, Way, Word, is_name_character};
use super::notation::parse_function_name;
use crate::{Case, Location, Position, Region, RegionData, RegionKind, Result, SharedSort};

pub(super) fn document(text: &str) -> Result<Document<'_>> {
    let mut cursor = Cursor::new(text);
    let mut document = Document {
        text: Some(text),
        set_name: None,
        declarations: &[],
        declarations_start: 0,
        functions: Vec::new(),
    };
    cursor.skip_blank_lines();
    if cursor.rest().is_empty() {
        return Err(cursor.expected("`uir`, `module` or `func`"));
    }

    if cursor.eat("uir") {
        let start = cursor.at;
        let version = cursor.number("", "a version")?;
        check_version(version, || Location::in_text(text, start..cursor.end))?;
        document.set_name = Some(cursor.word("the name of an instruction set")?);
        cursor.end_line()?;
    }

    if cursor.eat("module") {
        cursor.expect("{")?;
        cursor.end_line()?;
        document.declarations_start = cursor.at;
        while !cursor.rest().starts_with('}') {
            if cursor.rest().is_empty() {
                return Err(cursor.expected("the `}` that closes `module`, on a line of its own"));
            }
            cursor.skip_line();
        }
        document.declarations = &text.as_bytes()[document.declarations_start..cursor.at];
        cursor.expect("}")?;
        cursor.end_line()?;
    }

    while !cursor.rest().is_empty() {
        let mut parser =
            Parser { cursor, ids: FxHashMap::default(), value_names: Vec::new(), targets: Vec::new() };
        document.functions.push(parser.function()?);
        cursor = parser.cursor;
    }
    Ok(document)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    ids: FxHashMap<&'a str, usize>,
    value_names: Vec<&'a str>,
    /// The label of each branch. Until the function ends, a branch's target is an index here.
    targets: Vec<Word<'a>>,
}

impl<'a> Parser<'a> {
    fn function(&mut self) -> Result<Draft<'a>> {
        self.cursor.expect("func")?;
        if parse_function_name(self.cursor.peek()).is_none() {
            return Err(self.cursor.expected("a name, like `@main`"));
        }
        let name = self.cursor.word("a name")?;
        let params = self.bracketed(Self::param)?;
        let results =
            if self.cursor.eat("->") { self.list(|this| this.cursor.word("a type"))? } else { Vec::new() };
        let mut header = (name, params, self.membership()?);
        self.cursor.expect("{")?;
        self.cursor.end_line()?;

        let regions = self.regions()?;
        let mut blocks = Vec::new();
        let mut labels = FxHashMap::default();
        loop {
            let (label, params, region) = header;
            if region.is_some_and(|region| region as usize >= regions.len()) {
                let message = format!("`{}` is in a region that is not declared", label.text);
                return Err(self.cursor.error(label, message));
            }
            if labels.insert(label.text, blocks.len()).is_some() {
                return Err(self.cursor.error(label, format!("`{}` is defined twice", label.text)));
            }
            blocks.push(self.block(if blocks.is_empty() { "" } else { label.text }, params, region)?);
            if self.cursor.eat("}") {
                break;
            }

            if !self.is_at_label() {
                return Err(self.cursor.expected("a label or `}`, since the block has ended"));
            }
            header = (self.label()?, self.bracketed(Self::param)?, self.membership()?);
            self.cursor.expect(":")?;
            self.cursor.end_line()?;
        }
        self.cursor.end_line()?;

        // A branch may name a later block, so labels are resolved last.
        for way in blocks.iter_mut().flat_map(|block| block.ending.ways_mut()) {
            let label = self.targets[way.target];
            let missing = || self.cursor.error(label, format!("there is no block `{}`", label.text));
            way.target = *labels.get(label.text).ok_or_else(missing)?;
        }
        Ok(Draft { name, results, regions, blocks, value_names: std::mem::take(&mut self.value_names) })
    }

    fn regions(&mut self) -> Result<Vec<RegionData>> {
        let mut regions = Vec::new();
        while !self.is_at_label() && self.cursor.eat("region") {
            self.cursor.expect(&format!("r{}", regions.len()))?;
            self.cursor.expect("=")?;
            let kind = match self.cursor.eat("protected") {
                true => RegionKind::Protected,
                false => self.cursor.expect("handler").map(|()| RegionKind::Handler)?,
            };
            let tag = self.cursor.number("", "a tag")?;
            let before = self.cursor;
            let parent = self.membership()?;
            if parent.is_some_and(|parent| parent as usize >= regions.len()) {
                return Err(before.expected("an earlier region"));
            }
            regions.push(RegionData { parent: parent.map(Region::from_u32), kind, tag });
            self.cursor.end_line()?;
        }
        Ok(regions)
    }

    fn membership(&mut self) -> Result<Option<u32>> {
        self.cursor.eat("in").then(|| self.cursor.number("r", "a region")).transpose()
    }

    fn is_at_label(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.next_word().is_some_and(|word| !word.text.starts_with('%'))
            && (ahead.eat("(") || ahead.eat(":") || ahead.eat("in"))
    }

    fn label(&mut self) -> Result<Word<'a>> {
        if !self.cursor.peek().chars().all(is_name_character) {
            return Err(self.cursor.expected("a label"));
        }
        self.cursor.word("a label")
    }

    fn block(
        &mut self,
        name: &'a str,
        params: Vec<(Mention, Word<'a>)>,
        region: Option<u32>,
    ) -> Result<DraftBlock<'a>> {
        let mut statements = Vec::new();
        loop {
            let start = self.cursor.at;
            if self.is_at_label() || self.cursor.rest().starts_with('}') || self.cursor.rest().is_empty() {
                let help = "a block ends in `jump`, `if`, `switch`, `return`, `tail`, `throw`, `try` or `unreachable`";
                return Err(self.cursor.expected("the block's last line").with_help(help));
            }
            if let Some(ending) = self.ending()? {
                let ending_span = start..self.cursor.end;
                self.cursor.end_line()?;
                return Ok(DraftBlock { name, params, region, statements, ending, ending_span });
            }
            self.cursor.eat("do");
            statements.push(self.statement()?);
            self.cursor.end_line()?;
        }
    }

    fn ending(&mut self) -> Result<Option<Ending<'a>>> {
        Ok(Some(if self.cursor.eat("jump") {
            Ending::Jump(self.way()?)
        } else if self.cursor.eat("if") {
            let condition = self.operand()?;
            let then = self.way_after("then")?;
            let otherwise = self.way_after("else")?;
            Ending::Switch(condition, vec![Case { value: 0, branch: 1 }], vec![then, otherwise])
        } else if self.cursor.eat("switch") {
            self.switch()?
        } else if self.cursor.eat("return") {
            Ending::Return(self.operands()?)
        } else if self.cursor.eat("tail") {
            Ending::TailCall(self.statement()?)
        } else if self.cursor.eat("throw") {
            Ending::Throw(self.statement()?)
        } else if self.cursor.eat("try") {
            let statement = self.statement()?;
            let success = self.way_after("then")?;
            self.cursor.expect("catch")?;
            Ending::Try(statement, self.mention()?, [success, self.way()?])
        } else if self.cursor.eat("unreachable") {
            Ending::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn switch(&mut self) -> Result<Ending<'a>> {
        let selector = self.operand()?;
        let mut cases = Vec::new();
        let mut ways = Vec::new();
        while self.cursor.eat(",") {
            let mut values = Vec::new();
            while !self.cursor.eat("=>") {
                values.push(self.cursor.number("", "an unsigned number, or `=>`")?);
            }
            let branch = if self.cursor.eat("else") { 0 } else { ways.len() as u32 + 1 };
            if branch != 0 {
                ways.push(self.way()?);
            }
            cases.extend(values.into_iter().map(|value| Case { value, branch }));
        }
        ways.insert(0, self.way_after("else")?);
        cases.shared_sort_by_key(|case| case.value);
        Ok(Ending::Switch(selector, cases, ways))
    }

    fn way_after(&mut self, keyword: &str) -> Result<Way<'a>> {
        self.cursor.expect(keyword)?;
        self.way()
    }

    fn way(&mut self) -> Result<Way<'a>> {
        let label = self.label()?;
        self.targets.push(label);
        Ok(Way { target: self.targets.len() - 1, args: self.bracketed(Self::operand)? })
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let mut results = Vec::new();
        if self.cursor.rest().starts_with('%') {
            let result = |this: &mut Self| {
                Ok((this.mention()?, this.cursor.eat(":").then(|| this.cursor.word("a type")).transpose()?))
            };
            results = self.list(result)?;
            self.cursor.expect("=")?;
        }
        let at = self.cursor.word("an operation")?.at;
        let is_immediate =
            |word: &str| word.starts_with('@') || word.trim_start_matches(is_name_character).starts_with('=');
        let mut end = self.cursor.end;
        while is_immediate(self.cursor.peek()) {
            end = self.cursor.word("an immediate")?.span().end;
        }
        let op = Word { text: &self.cursor.text[at..end], at };
        let args = self.operands()?;
        let position =
            if self.cursor.rest().starts_with('!') { self.cursor.number("!", "a position")? } else { 0 };
        Ok(Statement { results, op, args, position: Position(position) })
    }

    fn operands(&mut self) -> Result<Vec<Operand<'a>>> {
        let next = self.cursor.peek();
        if self.cursor.is_at_line_end() || next == "then" || next.starts_with('!') {
            return Ok(Vec::new());
        }
        self.list(Self::operand)
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        if self.cursor.rest().starts_with('%') {
            self.mention().map(Operand::Value)
        } else if self.cursor.eat("undefined") {
            self.cursor.word("a type").map(Operand::Undefined)
        } else {
            self.cursor.word("a value").map(Operand::Constant)
        }
    }

    fn param(&mut self) -> Result<(Mention, Word<'a>)> {
        let mention = self.mention()?;
        self.cursor.expect(":")?;
        Ok((mention, self.cursor.word("a type")?))
    }

    fn mention(&mut self) -> Result<Mention> {
        if self.cursor.peek().strip_prefix('%').is_none_or(str::is_empty) {
            return Err(self.cursor.expected("a name, like `%sum`"));
        }
        let word = self.cursor.word("a name")?;
        let id = *self.ids.entry(word.text).or_insert_with(|| {
            self.value_names.push(word.text);
            self.value_names.len() - 1
        });
        Ok(Mention { id, at: word.at })
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// An empty list needs no brackets.
    fn bracketed<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.cursor.eat("(") || self.cursor.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.cursor.expect(")").map(|()| items)
    }
}
