//! Lowers one function for its style, and writes its `def`.

use std::collections::BTreeSet;

use ungoto_ir::{FuncId, Listing, Result};
use ungoto_opt::{Context, Pipeline};
use ungoto_python::{FunctionStyle, Needs, write_definition};

use super::calls::TURNS;
use super::conventions::{Convention, Conventions};
use super::dialect::{Speller, Style};
use super::names::{function_name, slot_name, twin_name};
use super::{batches, lines, nops, roots};
use crate::graph::parameter_name;
use crate::ir::{Function, Modelverse, Op, Pace, Stage, instructions};

pub(super) struct FunctionWriter<'a> {
    pub set: &'a mut Modelverse,
    pub conventions: &'a Conventions,
    pub is_baseline: bool,
    pub pipeline: &'a Pipeline,
    pub literals: BTreeSet<u32>,
    /// What the code uses of the kernel.
    pub needs: Needs,
    pub code: lines::Code,
    /// The latest function, if it is watched.
    pub listing: Option<Listing>,
}

impl<'a> FunctionWriter<'a> {
    pub fn new(set: &'a mut Modelverse, conventions: &'a Conventions, pipeline: &'a Pipeline) -> Self {
        FunctionWriter {
            set,
            conventions,
            is_baseline: false,
            pipeline,
            literals: BTreeSet::new(),
            needs: Needs::default(),
            code: lines::Code::default(),
            listing: None,
        }
    }

    /// `is_entry` says that the kernel may call it, and so pass the task root.
    pub fn write(&mut self, function: FuncId, mut func: Function, is_entry: bool) -> Result<()> {
        let name = function_name(self.set, function);
        let spare = is_entry.then_some("task_root=None");
        match self.conventions[function] {
            _ if self.set.stage != Stage::Native => {
                let is_plain = self.is_baseline || self.set.stage == Stage::Literal;
                nops::place(&mut func, !is_plain);
                batches::lower_to_requests(&mut func);
                roots::place(self.set, &mut func);
                batches::gather(self.set, &mut func);
                let style = if is_plain { Style::Keywords } else { Style::Positional };
                self.define(function, &name, func, style, Some("task_root"))
            }
            Convention::Generator => {
                if !self.set.is_unit {
                    nops::place(&mut func, true);
                }
                self.define(function, &name, func, Style::Generator, spare)
            }
            Convention::Plain => self.define(function, &name, func, Style::Ordinary, spare),
            Convention::Budgeted => self.define(function, &name, func, Style::Ordinary, Some("depth")),
            Convention::Twinned => {
                self.define(function, &twin_name(self.set, function), func.clone(), Style::Generator, spare)?;
                let params = func.params(func.entry()).to_vec();
                let descent = func.add_inst(Op::Descend, &params, &[], Default::default());
                func.insert(func.entry(), 0, descent);
                self.define(function, &name, func, Style::Ordinary, Some("depth"))
            }
        }
    }

    fn define(
        &mut self,
        function: FuncId,
        name: &str,
        mut func: Function,
        style: Style,
        extra: Option<&str>,
    ) -> Result<()> {
        let set = &*self.set;
        let cx = Context::new(set, function);
        self.pipeline.inspect(Some("lower"), &func, &cx)?;

        let mut layout = FunctionStyle::default();
        layout.label_loop = self.is_baseline;
        layout.is_listed = self.pipeline.is_watched(&cx);
        layout.extra_params.extend(extra.map(String::from));
        if style == Style::Keywords {
            layout.param_names = (0..func.params(func.entry()).len()).map(parameter_name).collect();
        }

        let stored = instructions(&func).into_iter().filter_map(|inst| match func.op(inst) {
            Op::StoreGlobal(global) if set.globals[global as usize].is_slot => Some(global),
            _ => None,
        });
        let stored: BTreeSet<u32> = stored.collect();
        layout.prologue.extend(stored.into_iter().map(|global| format!("global {}", slot_name(set, global))));
        if style == Style::Generator && !set.may_start_tasks {
            // A twin has no nops. Without a `yield`, its tail calls would be made on Python's stack.
            layout.prologue.push("if False: yield".into());
        } else if instructions(&func).into_iter().any(|inst| func.op(inst) == Op::Nop(Pace::Loop)) {
            self.needs.add("pace");
            layout.prologue.push(format!("{TURNS} = pace.period"));
        }

        let stands_alone = lines::standing_alone(set, &func);
        let conventions = self.conventions;
        let literals = &mut self.literals;
        let mut speller = Speller { set, conventions, function, style, stands_alone, literals };
        let definition = write_definition(set, &mut func, &mut speller, name, &layout);

        self.code.text += "\n\n";
        self.code.append(&definition);
        self.needs.merge(definition.needs);
        match (&mut self.listing, definition.listing) {
            (Some(twin), Some(listing)) => {
                twin.text += "\n\n";
                twin.append(listing);
            }
            (_, listing) => self.listing = listing,
        }
        Ok(())
    }
}
