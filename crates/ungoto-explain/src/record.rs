//! A function's place in the module: its history, and what became of it before and after that.

use serde::Serialize;
use ungoto_ir::FuncId;
use ungoto_opt::watch::{Departure, Sight, Size};

use crate::costs::Costs;
use crate::history::History;

/// Why a function is not in the output.
#[derive(Serialize)]
struct Fate {
    step: &'static str,
    /// The index of the function that has its code.
    heir: Option<usize>,
}

/// A function in the page.
#[derive(Serialize)]
pub(crate) struct Entry {
    index: usize,
    name: Option<String>,
    /// Instructions at the start and at the end.
    before: usize,
    after: usize,
    /// The same for the length of its code; zeros where that is not known.
    bytes: [usize; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    fate: Option<Fate>,
    /// The steps that changed it after its output was shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    later: Vec<&'static str>,
    /// What was saved outside its history.
    #[serde(skip_serializing_if = "Costs::is_empty")]
    pub savings: Costs,
    /// Those of its history.
    #[serde(skip)]
    pub costs: Costs,
    /// The story and the costs as JSON, in zlib's format, in base 64.
    #[serde(skip)]
    pub packed: String,
}

#[derive(Default)]
pub(crate) struct Record {
    name: Option<String>,
    history: History,
    savings: Costs,
    /// What `savings` was when the history started. A new attempt goes back to that.
    earlier_savings: Option<Costs>,
    /// The first size that was measured, which is before the history starts.
    first: Option<Size>,
    /// The last one, unless a history has started since.
    latest: Option<Size>,
    /// In the input, and now.
    bytes: [usize; 2],
    fate: Option<Fate>,
    later: Vec<&'static str>,
}

impl Record {
    pub fn new(name: Option<String>) -> Self {
        Record { name, ..Record::default() }
    }

    pub fn see(&mut self, sight: Sight) {
        match sight {
            _ if self.fate.is_some() => {}
            Sight::Measured(step, size) => self.measure(step, size),
            Sight::Bytes(length) if self.first.is_none() => self.bytes = [length; 2],
            Sight::Bytes(length) => self.bytes[1] = length,
            Sight::Gone(departure) => self.depart(departure),
            Sight::Input(_) => {
                self.savings = self.earlier_savings.get_or_insert_with(|| self.savings.clone()).clone();
                self.history.see(sight);
            }
            Sight::Snapshot(..) => {
                self.latest = None;
                self.history.see(sight);
            }
            _ => self.history.see(sight),
        }
    }

    fn size(&self) -> Option<Size> {
        self.latest.or(self.history.last_size())
    }

    fn measure(&mut self, step: Option<&'static str>, size: Size) {
        match (self.size(), step) {
            (None, None) => self.first = Some(size),
            (None, Some(step)) => {
                self.first = Some(Size::default());
                self.savings.note_change(step, Size::default(), size);
            }
            (Some(old), None) if old == size => {}
            (Some(old), None) => {
                // Structured code lifts to more blocks than it was written from, as the input did.
                let step = if self.latest.is_none() { "lift the output" } else { "other changes" };
                self.savings.note_saving(step, old, size);
            }
            (Some(old), Some(step)) => {
                self.savings.note_change(step, old, size);
                if self.history.has_output() {
                    self.later.push(step);
                }
            }
        }
        self.latest = Some(size);
    }

    fn depart(&mut self, Departure { step, heir, code, size }: Departure) {
        if self.size().is_none() {
            self.measure(None, size);
        }
        if self.history.is_empty() {
            self.history.see(Sight::Input(code));
        }
        self.savings.note_change(step, self.size().unwrap_or(size), Size::default());
        self.latest = Some(Size::default());
        self.bytes[1] = 0;
        self.fate = Some(Fate { step, heir: heir.map(FuncId::index) });
    }

    pub fn into_entry(self, function: FuncId) -> Entry {
        let before = self.first.or(self.history.first_size()).unwrap_or_default().instructions;
        let after = self.size().unwrap_or_default().instructions;
        let Record { name, history, savings, bytes, fate, later, .. } = self;
        let (packed, costs) = history.finish();
        Entry { index: function.index(), name, before, after, bytes, fate, later, savings, costs, packed }
    }
}
