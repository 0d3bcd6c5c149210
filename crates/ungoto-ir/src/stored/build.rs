//! Drafts to verified functions. Blocks are filled in reverse postorder, so that a definition comes before
//! its uses whatever the order in the file.

use std::ops::Range;

use super::draft::{Draft, Ending, Mention, Operand, Statement, Way, Word, is_numbered};
use super::{Document, Names, Notation};
use crate::{
    Block, Branch, Error, Flow, Function, Inst, Region, Result, Types, Value, Values, Violation, verify,
};

impl Document<'_> {
    /// Makes and verifies one of the functions. Blocks that nothing reaches are left out.
    pub fn build<S: Notation>(&self, set: &S, function: &Draft<'_>) -> Result<(Function<S>, Names)> {
        build(self, set, function)
    }
}

fn build<S: Notation>(document: &Document<'_>, set: &S, draft: &Draft<'_>) -> Result<(Function<S>, Names)> {
    let values = vec![None; draft.value_names.len()];
    let mut maker =
        Maker { document, set, draft, func: Function::new(&[], &[]), values, statements: Vec::new() };
    maker.outline()?;
    let reached = maker.func.cfg();
    for index in 0..draft.blocks.len() {
        maker.func.set_flow(block_at(index), Flow::Unreachable);
    }
    reached.blocks().iter().try_for_each(|&block| maker.fill(block))?;

    verify(set, &maker.func).map_err(|violation| maker.explain(&violation))?;
    for inst in reached.blocks().iter().flat_map(|&block| maker.func.all_insts(block)) {
        set.check_inst(&maker.func, inst)
            .map_err(|why| document.error(maker.statements[inst.index()].op.span(), why))?;
    }

    let mut names = Names::default();
    for (&value, &name) in maker.values.iter().zip(&draft.value_names) {
        if let Some(value) = value
            && !name.is_empty()
            && !is_numbered(name, '%')
        {
            names.values.insert(value, name.into());
        }
    }
    for (index, block) in draft.blocks.iter().enumerate() {
        if !block.name.is_empty() && !is_numbered(block.name, 'b') {
            names.blocks.insert(block_at(index), block.name.into());
        }
    }
    Ok((maker.func, names))
}

fn block_at(index: usize) -> Block {
    Block::from_u32(index as u32)
}

struct Maker<'a, S: Notation> {
    document: &'a Document<'a>,
    set: &'a S,
    draft: &'a Draft<'a>,
    func: Function<S>,
    /// For each value of the draft.
    values: Vec<Option<Value>>,
    /// For each instruction.
    statements: Vec<&'a Statement<'a>>,
}

const UNDEFINED_HELP: &str =
    "every path to a use must pass the definition; give the block a parameter instead";

impl<'a, S: Notation> Maker<'a, S> {
    fn ty(&self, word: Word<'_>) -> Result<S::Type> {
        self.set.parse_type(word.text).map_err(|why| self.document.error(word.span(), why))
    }

    /// Makes the blocks, with their parameters and with flows that only say where they lead.
    fn outline(&mut self) -> Result<()> {
        let results: Vec<_> = self.draft.results.iter().map(|&word| self.ty(word)).collect::<Result<_>>()?;
        self.func.set_result_types(&results);
        for &data in &self.draft.regions {
            self.func.add_region(data);
        }
        for (index, draft) in self.draft.blocks.iter().enumerate() {
            let block = if index == 0 { self.func.entry() } else { self.func.add_block() };
            self.func.set_region(block, draft.region.map(Region::from_u32));
            for &(mention, ty) in &draft.params {
                let param = self.func.add_param(block, self.ty(ty)?);
                self.define(mention, param)?;
            }
            let branches = draft.ending.ways().iter().map(|way| block_at(way.target).into()).collect();
            self.func.set_flow(
                block,
                Flow::Switch { selector: Value::from_u32(0), cases: Default::default(), branches },
            );
        }
        Ok(())
    }

    fn fill(&mut self, block: Block) -> Result<()> {
        let draft = &self.draft.blocks[block.index()];
        for statement in &draft.statements {
            let inst = self.inst(statement)?;
            self.func.append(block, inst);
        }
        let flow = match &draft.ending {
            Ending::Jump(way) => Flow::Jump(self.branch(way)?),
            Ending::Switch(selector, cases, ways) => Flow::Switch {
                selector: self.operand(*selector)?,
                cases: cases[..].into(),
                branches: ways.iter().map(|way| self.branch(way)).collect::<Result<_>>()?,
            },
            Ending::Return(values) => Flow::Return(self.operands(values)?),
            Ending::TailCall(statement) => Flow::TailCall(self.inst(statement)?),
            Ending::Throw(statement) => Flow::Throw(self.inst(statement)?),
            Ending::Try(statement, caught, [success, failure]) => {
                let inst = self.inst(statement)?;
                let lacking = || {
                    self.document.error(draft.ending_span.clone(), "this instruction set has no exceptions")
                };
                let exception = self.func.add_exception(self.set.exception_type().ok_or_else(lacking)?);
                self.define(*caught, exception)?;
                Flow::Try { inst, exception, branches: [self.branch(success)?, self.branch(failure)?] }
            }
            Ending::Unreachable => Flow::Unreachable,
        };
        self.func.set_flow(block, flow);
        Ok(())
    }

    fn inst(&mut self, statement: &'a Statement<'a>) -> Result<Inst> {
        let document = self.document;
        let error = |why: String| document.error(statement.op.span(), why);
        let op = self.set.parse_op(statement.op.text).map_err(error)?;
        let args = self.operands(&statement.args)?;
        let arg_types: Types<S> = args.iter().map(|&arg| self.func.value_type(arg)).collect();
        let mut types = self.set.result_types(op, &arg_types).map_err(error)?;
        if args.len().max(types.len()) > Function::<S>::MAX_ARITY {
            return Err(error("an instruction may have at most 65,535 arguments or results".into()));
        }
        if !statement.results.is_empty() && statement.results.len() != types.len() {
            let given = types.len();
            let named = statement.results.len();
            return Err(error(format!("the operation's results number {given}, and their names {named}")));
        }
        for (ty, &(_, declared)) in types.iter_mut().zip(&statement.results) {
            *ty = declared.map_or(Ok(*ty), |word| self.ty(word))?;
        }
        let inst = self.func.add_inst(op, &args, &types, statement.position);
        self.statements.push(statement);
        for (value, &(mention, _)) in self.func.results(inst).zip(&statement.results) {
            self.define(mention, value)?;
        }
        Ok(inst)
    }

    fn branch(&mut self, way: &Way<'_>) -> Result<Branch> {
        Ok(Branch { target: block_at(way.target), args: self.operands(&way.args)? })
    }

    fn operands(&mut self, operands: &[Operand<'_>]) -> Result<Values> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn operand(&mut self, operand: Operand<'_>) -> Result<Value> {
        match operand {
            Operand::Value(mention) => self.values[mention.id].ok_or_else(|| {
                self.error_at(mention, "the value is used where it is not defined").with_help(UNDEFINED_HELP)
            }),
            Operand::Constant(word) => match self.set.parse_constant(word.text) {
                Ok(constant) => Ok(self.func.add_constant(self.set, constant)),
                Err(why) => Err(self.document.error(word.span(), why)),
            },
            Operand::Undefined(ty) => Ok(self.func.add_undefined(self.ty(ty)?)),
        }
    }

    fn define(&mut self, mention: Mention, value: Value) -> Result<()> {
        self.values[mention.id]
            .replace(value)
            .map_or(Ok(()), |_| Err(self.error_at(mention, "the value is defined twice")))
    }

    /// `message` speaks of "the value".
    fn error_at(&self, mention: Mention, message: &str) -> Error {
        let name = self.draft.value_names[mention.id];
        let message = if name.is_empty() {
            message.into()
        } else {
            message.replacen("the value", &format!("`{name}`"), 1)
        };
        self.document.error(mention.at..mention.at + name.len(), message)
    }

    fn explain(&self, violation: &Violation) -> Error {
        let block = &self.draft.blocks[violation.block.index()];
        let (span, operands): (Range<usize>, Vec<&Operand<'_>>) = match violation.inst {
            Some(inst) => {
                (self.statements[inst.index()].op.span(), self.statements[inst.index()].args.iter().collect())
            }
            None => (block.ending_span.clone(), block.ending.operands().collect()),
        };
        let culprit = operands.into_iter().find_map(|operand| match *operand {
            Operand::Value(mention) if self.values[mention.id] == violation.value => Some(mention),
            _ => None,
        });
        let error = match culprit {
            Some(mention) => self.error_at(mention, &violation.message),
            None => self.document.error(span, &*violation.message),
        };
        if violation.message.ends_with("be defined") { error.with_help(UNDEFINED_HELP) } else { error }
    }
}
