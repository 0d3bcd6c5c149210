//! Runs a script on the IR interpreter, in this process. Every value is compared by its bits.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ungoto::interpreter::{Instance, Prepared, Reference, Stop, Store, Val};
use ungoto::{Error, ErrorKind};
use wast::core::{NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::Id;
use wast::{QuoteWat, QuoteWatTest, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

use super::report::Outcome;
use super::script;

type Prepare<'a> = &'a dyn Fn(&[u8]) -> Result<Prepared, Error>;

/// What a module or a call gave, if the script made sense.
type Ran<T> = Result<Result<T, Stop>>;

/// Why a command says nothing of ungoto.
#[derive(Debug)]
pub(super) struct Skip(&'static str);

impl std::fmt::Display for Skip {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.0)
    }
}

/// `drops_imports` says that `prepare` may remove those that nothing uses.
pub(super) fn run(
    spectest: &str,
    source: &str,
    prepare: Prepare<'_>,
    drops_imports: bool,
) -> Result<Vec<Outcome>> {
    let mut session = Session { prepare, drops_imports, state: State::default() };
    for directive in wast::parser::parse::<Wast<'_>>(&script::tokens(spectest)?)?.directives {
        session.command(directive)?;
        session.state.registered.push(("spectest".into(), session.instance(None)?));
    }
    let buffer = script::tokens(source)?;
    let line_starts: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let run = |directive: WastDirective<'_>| {
        let line = line_starts.partition_point(|&at| at < directive.span().offset()) + 1;
        Outcome::of_command(line as u32, session.command(directive))
    };
    Ok(wast::parser::parse::<Wast<'_>>(&buffer)?.directives.into_iter().map(run).collect())
}

/// The latest definition and the latest instance are under `None`.
#[derive(Default)]
struct State {
    store: Store,
    definitions: HashMap<Option<String>, Rc<Prepared>>,
    instances: HashMap<Option<String>, Rc<Instance>>,
    registered: Vec<(String, Rc<Instance>)>,
}

struct Session<'a> {
    prepare: Prepare<'a>,
    drops_imports: bool,
    state: State,
}

fn key(id: Option<Id<'_>>) -> Option<String> {
    id.map(|id| id.name().to_owned())
}

impl Session<'_> {
    fn command(&mut self, directive: WastDirective<'_>) -> Result<()> {
        match directive {
            WastDirective::Module(module) => {
                let name = module.name();
                self.state.instances.remove(&None);
                self.define(module)?;
                self.add_instance(name, None)
            }
            WastDirective::ModuleDefinition(module) => self.define(module),
            WastDirective::ModuleInstance { instance, module, .. } => self.add_instance(instance, module),
            WastDirective::Register { name, module, .. } => {
                let instance = self.instance(module)?;
                self.state.registered.retain(|entry| entry.0 != name);
                self.state.registered.push((name.into(), instance));
                Ok(())
            }
            WastDirective::Invoke(call) => Ok(self.invoke(&call)?.map(drop)?),
            WastDirective::AssertReturn { exec, results, .. } => {
                let got = self.execute(exec)??;
                let fits = |(&value, wanted): (&Val, &WastRet<'_>)| matches!(wanted, WastRet::Core(wanted) if matches(value, wanted));
                ensure!(
                    got.len() == results.len() && got.iter().zip(&results).all(fits),
                    "got {got:x?}, expected {results:x?}"
                );
                Ok(())
            }
            WastDirective::AssertTrap { exec, message, .. } => expect_trap(self.execute(exec)?, message),
            WastDirective::AssertExhaustion { call, message, .. } => {
                expect_trap(self.invoke(&call)?, message)
            }
            WastDirective::AssertException { exec, .. } => match self.execute(exec)? {
                Err(Stop::Exception) => Ok(()),
                other => bail!("got {other:?}, expected an exception"),
            },
            WastDirective::AssertUnlinkable { module, message, .. } => {
                match self.execute(WastExecute::Wat(module))? {
                    Err(Stop::Mismatch(why)) if why.starts_with(message) => Ok(()),
                    _ if self.drops_imports => {
                        Err(anyhow!(Skip("the import that would not link may have been removed")))
                    }
                    other => bail!("got {other:?}, expected {message:?}"),
                }
            }
            WastDirective::AssertInvalid { module, message, .. }
            | WastDirective::AssertMalformed { module, message, .. } => match self.compile(module)? {
                Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported) => Ok(()),
                Err(error) => Err(error.into()),
                Ok(_) if message.starts_with("multiple ") => Err(anyhow!(Skip(
                    "the script predates multiple tables and memories, which are now valid"
                ))),
                Ok(_) => bail!("the module was accepted, despite {message:?}"),
            },
            _ => Err(anyhow!(Skip("the script starts threads, or asserts on custom sections"))),
        }
    }

    fn compile(&self, mut module: QuoteWat<'_>) -> Result<Result<Prepared, Error>> {
        let (QuoteWatTest::Binary(bytes) | QuoteWatTest::Text(bytes)) = module.to_test()?;
        Ok((self.prepare)(&bytes))
    }

    fn define(&mut self, module: QuoteWat<'_>) -> Result<()> {
        let name = key(module.name());
        let prepared = Rc::new(self.compile(module)??);
        self.state.definitions.extend([(name, prepared.clone()), (None, prepared)]);
        Ok(())
    }

    fn instantiate(&mut self, prepared: &Prepared) -> Result<Instance, Stop> {
        let State { store, registered, .. } = &mut self.state;
        store.instantiate(prepared, &|module, name| {
            registered.iter().filter(|entry| entry.0 == module).find_map(|entry| entry.1.export(name))
        })
    }

    fn add_instance(&mut self, name: Option<Id<'_>>, definition: Option<Id<'_>>) -> Result<()> {
        let prepared =
            self.state.definitions.get(&key(definition)).context("there is no such module")?.clone();
        let instance = Rc::new(self.instantiate(&prepared)?);
        self.state.instances.extend([(key(name), instance.clone()), (None, instance)]);
        Ok(())
    }

    fn instance(&self, id: Option<Id<'_>>) -> Result<Rc<Instance>> {
        self.state.instances.get(&key(id)).cloned().context("its module did not instantiate")
    }

    fn execute(&mut self, action: WastExecute<'_>) -> Ran<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => {
                let prepared = self.compile(QuoteWat::Wat(module))??;
                Ok(self.instantiate(&prepared).map(|_| Vec::new()))
            }
            WastExecute::Get { module, global, .. } => {
                let value =
                    self.instance(module)?.export(global).and_then(|global| self.state.store.global(global));
                Ok(Ok(vec![value.context("there is no such global")?]))
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke<'_>) -> Ran<Vec<Val>> {
        let function = self.instance(call.module)?.export(call.name).context("there is no such export")?;
        Ok(self.state.store.call(function, &call.args.iter().map(argument).collect::<Result<Vec<_>>>()?))
    }
}

fn expect_trap(outcome: Result<Vec<Val>, Stop>, message: &str) -> Result<()> {
    // A few scripts add the index at fault, as in "uninitialized element 2".
    let wanted = message.trim_end_matches(|last: char| last.is_ascii_digit() || last == ' ');
    ensure!(
        matches!(outcome, Err(Stop::Trap(why)) if why.starts_with(wanted)),
        "got {outcome:?}, expected {message:?}"
    );
    Ok(())
}

fn argument(arg: &WastArg<'_>) -> Result<Val> {
    let WastArg::Core(arg) = arg else { bail!("an argument is for a component") };
    Ok(match arg {
        WastArgCore::I32(number) => Val::I32(*number),
        WastArgCore::I64(number) => Val::I64(*number),
        WastArgCore::F32(number) => Val::F32(number.bits),
        WastArgCore::F64(number) => Val::F64(number.bits),
        WastArgCore::V128(vector) => Val::V128(u128::from_le_bytes(vector.to_le_bytes())),
        WastArgCore::RefNull(_) => Val::Ref(Reference::Null),
        WastArgCore::RefExtern(number) | WastArgCore::RefHost(number) => Val::Ref(Reference::Host(*number)),
    })
}

/// `quiet` is the canonical NaN of the float's width.
fn matches_float<T>(bits: u64, quiet: u64, pattern: &NanPattern<T>, bits_of: impl Fn(&T) -> u64) -> bool {
    match pattern {
        NanPattern::CanonicalNan => bits & (quiet | (quiet - 1)) == quiet,
        NanPattern::ArithmeticNan => bits & quiet == quiet,
        NanPattern::Value(value) => bits == bits_of(value),
    }
}

fn matches(value: Val, wanted: &WastRetCore<'_>) -> bool {
    use {Reference as Ref, WastRetCore as Wanted};
    let single = |bits: u32, pattern| {
        matches_float(bits.into(), 0x7FC0_0000, pattern, |float: &wast::token::F32| float.bits.into())
    };
    let double = |bits: u64, pattern| {
        matches_float(bits, 0x7FF8 << 48, pattern, |float: &wast::token::F64| float.bits)
    };
    match (value, wanted) {
        (_, Wanted::Either(choices)) => choices.iter().any(|choice| matches(value, choice)),
        (Val::I32(number), Wanted::I32(wanted)) => number == *wanted,
        (Val::I64(number), Wanted::I64(wanted)) => number == *wanted,
        (Val::F32(bits), Wanted::F32(pattern)) => single(bits, pattern),
        (Val::F64(bits), Wanted::F64(pattern)) => double(bits, pattern),
        (Val::V128(bits), Wanted::V128(pattern)) => match pattern {
            V128Pattern::I8x16(lanes) => {
                lanes.iter().zip(0..).all(|(&lane, at)| (bits >> (8 * at)) as i8 == lane)
            }
            V128Pattern::I16x8(lanes) => {
                lanes.iter().zip(0..).all(|(&lane, at)| (bits >> (16 * at)) as i16 == lane)
            }
            V128Pattern::I32x4(lanes) => {
                lanes.iter().zip(0..).all(|(&lane, at)| (bits >> (32 * at)) as i32 == lane)
            }
            V128Pattern::I64x2(lanes) => {
                lanes.iter().zip(0..).all(|(&lane, at)| (bits >> (64 * at)) as i64 == lane)
            }
            V128Pattern::F32x4(lanes) => {
                lanes.iter().zip(0..).all(|(lane, at)| single((bits >> (32 * at)) as u32, lane))
            }
            V128Pattern::F64x2(lanes) => {
                lanes.iter().zip(0..).all(|(lane, at)| double((bits >> (64 * at)) as u64, lane))
            }
        },
        (Val::Ref(reference), Wanted::RefExtern(Some(number)) | Wanted::RefHost(number)) => {
            reference == Ref::Host(*number)
        }
        (Val::Ref(reference), Wanted::RefExtern(None) | Wanted::RefAny) => reference != Ref::Null,
        (Val::Ref(Ref::Null), Wanted::RefNull(_))
        | (Val::Ref(Ref::Function(_)), Wanted::RefFunc(_))
        | (Val::Ref(Ref::Array(_)), Wanted::RefArray | Wanted::RefEq)
        | (Val::Ref(Ref::Struct(_)), Wanted::RefStruct | Wanted::RefEq)
        | (Val::Ref(Ref::I31(_)), Wanted::RefI31 | Wanted::RefEq) => true,
        _ => false,
    }
}
