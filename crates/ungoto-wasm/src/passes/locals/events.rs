//! A body, cut down to what decides where its locals are live: reads, writes, branches and labels.

use wasmparser::Operator;

use crate::encoded::code::{VALID, body, target_of};

/// A set of locals whose indices take one byte.
pub(super) type LocalSet = u128;

/// Names a place in the code.
pub(super) type Label = u32;

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// The local's index is at this offset of the body.
    Read(u32),
    Write(u32),
    /// Control may go to the label.
    Branch(Label),
    /// Control never goes on to the next event.
    Stop,
    Label(Label),
}

pub(super) struct Events {
    pub list: Vec<Event>,
    pub label_count: usize,
}

/// An open `block`, `loop`, `if` or `try`, or the function itself.
struct Construct {
    /// Where a branch to it goes.
    label: Label,
    is_loop: bool,
    /// Where the `else` or the next legacy clause begins.
    alternative: Option<Label>,
    /// Where exceptions go from the code that is now being read here.
    handler: Option<Label>,
    /// The targets of a `try_table`'s clauses, until the end of the code that it or a legacy `try` covers.
    catches: Option<Vec<Label>>,
}

struct Reader {
    events: Events,
    open: Vec<Construct>,
}

impl Events {
    /// Only the accesses to `followed` locals are noted.
    pub fn of(bytes: &[u8], followed: LocalSet) -> Self {
        let events = Events { list: Vec::with_capacity(bytes.len() / 3), label_count: 0 };
        let mut reader = Reader { events, open: Vec::new() };
        reader.open();

        let is_followed = |local: u32| followed.checked_shr(local).is_some_and(|bits| bits & 1 == 1);
        let mut operators = body(bytes).get_operators_reader().expect(VALID);
        while !operators.eof() {
            let index_at = operators.original_position() as u32 + 1;
            match operators.read().expect(VALID) {
                Operator::LocalGet { local_index } if is_followed(local_index) => {
                    reader.push(Event::Read(index_at))
                }
                Operator::LocalSet { local_index } | Operator::LocalTee { local_index }
                    if is_followed(local_index) =>
                {
                    reader.push(Event::Write(index_at))
                }
                ref other => reader.control(other),
            }
        }
        reader.events
    }
}

impl Reader {
    fn push(&mut self, event: Event) {
        self.events.list.push(event);
    }

    fn new_label(&mut self) -> Label {
        self.events.label_count += 1;
        self.events.label_count as Label - 1
    }

    fn top(&mut self) -> &mut Construct {
        self.open.last_mut().expect(VALID)
    }

    fn label_at(&self, depth: u32) -> Label {
        self.open[self.open.len() - 1 - depth as usize].label
    }

    fn open(&mut self) -> &mut Construct {
        let label = self.new_label();
        let handler = self.open.last().and_then(|outer| outer.handler);
        self.open.push(Construct { label, is_loop: false, alternative: None, handler, catches: None });
        self.top()
    }

    fn control(&mut self, operator: &Operator<'_>) {
        use Operator::*;
        match *operator {
            Block { .. } => _ = self.open(),
            Loop { .. } => {
                self.open().is_loop = true;
                self.push(Event::Label(self.label_at(0)));
            }
            If { .. } => {
                self.open();
                self.branch_to_alternative();
            }
            Else => self.start_alternative(),
            End | Delegate { .. } => self.close(),

            Try { .. } => self.open_try(Vec::new()),
            TryTable { ref try_table } => {
                let catches = try_table.catches.iter().copied();
                self.open_try(catches.map(|mut catch| self.label_at(*target_of(&mut catch))).collect())
            }
            Catch { .. } | CatchAll => self.start_clause(),

            Br { relative_depth } => {
                self.push(Event::Branch(self.label_at(relative_depth)));
                self.push(Event::Stop);
            }
            BrIf { relative_depth }
            | BrOnNull { relative_depth }
            | BrOnNonNull { relative_depth }
            | BrOnCast { relative_depth, .. }
            | BrOnCastFail { relative_depth, .. } => self.push(Event::Branch(self.label_at(relative_depth))),
            BrTable { ref targets } => {
                let mut depths: Vec<u32> = targets.targets().map(|depth| depth.expect(VALID)).collect();
                depths.push(targets.default());
                depths.dedup();
                for depth in depths {
                    self.push(Event::Branch(self.label_at(depth)));
                }
                self.push(Event::Stop);
            }

            Call { .. } | CallIndirect { .. } | CallRef { .. } => self.branch_to_handler(),
            Throw { .. } | ThrowRef | Rethrow { .. } => {
                self.branch_to_handler();
                self.push(Event::Stop);
            }
            Return | Unreachable | ReturnCall { .. } | ReturnCallIndirect { .. } | ReturnCallRef { .. } => {
                self.push(Event::Stop)
            }
            _ => {}
        }
    }

    fn branch_to_handler(&mut self) {
        if let Some(handler) = self.top().handler {
            self.push(Event::Branch(handler));
        }
    }

    fn branch_to_alternative(&mut self) {
        let alternative = self.new_label();
        self.top().alternative = Some(alternative);
        self.push(Event::Branch(alternative));
    }

    /// Sends what comes before to the construct's end, and goes on at `label`.
    fn divide(&mut self, label: Label) {
        self.events.list.extend([Event::Branch(self.label_at(0)), Event::Stop, Event::Label(label)]);
    }

    fn start_alternative(&mut self) {
        let alternative = self.top().alternative.take().expect(VALID);
        self.divide(alternative);
    }

    fn open_try(&mut self, catches: Vec<Label>) {
        let handler = self.new_label();
        let construct = self.open();
        construct.handler = Some(handler);
        construct.catches = Some(catches);
    }

    /// Ends the covered code, and goes on where its exceptions arrive. Any of them may go further out.
    fn start_handler(&mut self, catches: Vec<Label>) {
        let outer = self.open[self.open.len() - 2].handler;
        let own = std::mem::replace(&mut self.top().handler, outer).expect("a try has a handler");
        self.divide(own);
        self.events.list.extend(catches.into_iter().chain(outer).map(Event::Branch));
    }

    fn start_clause(&mut self) {
        match self.top().catches.take() {
            Some(catches) => self.start_handler(catches),
            None => self.start_alternative(),
        }
        self.branch_to_alternative();
    }

    fn close(&mut self) {
        if let Some(catches) = self.top().catches.take() {
            self.start_handler(catches);
            self.push(Event::Stop);
        }
        let construct = self.open.pop().expect(VALID);
        if let Some(alternative) = construct.alternative {
            self.push(Event::Label(alternative));
        }
        if !construct.is_loop {
            self.push(Event::Label(construct.label));
        }
    }
}
