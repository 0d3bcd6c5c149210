//! One function's `def`, with what fuel, tail calls and pauses add to it.

use ungoto_ir::{Flow, Listing};
use ungoto_python::{FunctionStyle, Needs, write_definition};

use crate::low::{Low, LowBody};
use crate::options::Loading;
use crate::select::{Selected, Surroundings};
use crate::spell::{self, Speller};

/// A function as Python.
pub(crate) struct Written {
    pub text: String,
    pub needs: Needs,
}

pub(crate) struct Writer<'a> {
    surroundings: &'a Surroundings<'a>,
    function: u32,
    style: FunctionStyle,
}

impl<'a> Writer<'a> {
    pub fn new(surroundings: &'a Surroundings<'a>, loading: Loading, function: u32) -> Self {
        let mut style = FunctionStyle::default();
        match loading {
            // It stands inside `_link`.
            Loading::Eager => style.indent = 1,
            Loading::Lazy => style.compact = !surroundings.options.keep_names,
        }
        Writer { surroundings, function, style }
    }

    /// Makes [`Writer::write`] give a listing too.
    pub fn listed(mut self, is_listed: bool) -> Self {
        self.style.is_listed = is_listed;
        self
    }

    pub fn write(&self, selected: &mut Selected) -> (Written, Option<Listing>) {
        let Surroundings { names, durations, options, .. } = self.surroundings;
        let Selected { func, selector_bounds, .. } = selected;
        let name = names.function(self.function);
        let common = self.common_style(func);

        let mut speller = Speller { names, selector_bounds, is_resumable: false };
        let style = self.plain_style(common.clone(), func);
        let plain = write_definition(&Low, func, &mut speller, name, &style);
        let mut written = Written { text: plain.text, needs: plain.needs };
        let mut listing = plain.listing;

        if options.resumable && durations.may_pause(self.function) {
            speller.is_resumable = true;
            let twin_name = format!("r{name}");
            let twin = write_definition(&Low, func, &mut speller, &twin_name, &resumable_style(common));
            let link = format!("{name}.resumable = {twin_name}");
            written.text.extend([&twin.text, &"    ".repeat(self.style.indent), &link, "\n"]);
            written.needs.merge(twin.needs);
            if let (Some(listing), Some(twin)) = (&mut listing, twin.listing) {
                listing.append(twin);
                listing.push(&link, Default::default());
            }
        }
        (written, listing)
    }

    fn common_style(&self, func: &LowBody) -> FunctionStyle {
        let Surroundings { names, durations, options, .. } = self.surroundings;
        let mut style = self.style.clone();
        let globals = Vec::from_iter(spell::assigned_globals(names, func));
        if !globals.is_empty() {
            style.prologue.push(format!("global {}", globals.join(", ")));
        }
        if options.fuel && durations.pays_on_entry(self.function) {
            style.prologue.push("next(TICKS)".into());
        }
        style
    }

    fn plain_style(&self, mut style: FunctionStyle, func: &LowBody) -> FunctionStyle {
        if self.surroundings.options.fuel {
            style.loop_head = Some("for t in TICKS".into());
        }
        if func.cfg().blocks().iter().any(|&block| matches!(func.flow(block), Flow::TailCall(_))) {
            style.extra_params.push("tail=None".into());
        }
        style
    }
}

fn resumable_style(mut style: FunctionStyle) -> FunctionStyle {
    // It must be a generator even if optimization has left nothing that pauses.
    style.prologue.push("False and (yield)".into());
    style.loop_head = Some("for t in PAUSES".into());
    style.loop_prologue.push("if t: yield".into());
    style
}
