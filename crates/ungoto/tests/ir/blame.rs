//! A bug in a pass or an instruction set becomes an error that names the pass and the function.

use std::borrow::Cow;

use ungoto::ir::{Builder, Effects, Flow, FuncId, Function, Inst, InstructionSet, Types};
use ungoto::opt::{Pipeline, optimize_module};
use ungoto::{Error, ErrorKind};

/// Its types are `bool`s, and its constants are their own types.
struct Faulty {
    fold: fn() -> bool,
}

impl InstructionSet for Faulty {
    type Op = ();
    type Type = bool;
    type Constant = bool;

    fn result_types(&self, _: (), _: &[bool]) -> Result<Types<Self>, String> {
        Ok([true][..].into())
    }

    fn effects(&self, _: &Function<Self>, _: Inst) -> Effects {
        Effects::NONE
    }

    fn constant_type(&self, constant: &bool) -> bool {
        *constant
    }

    fn as_integer(&self, _: &bool) -> Option<u64> {
        None
    }

    fn selector(&self, _: u32) -> bool {
        true
    }

    fn fold(&self, _: (), _: &[&bool]) -> Option<bool> {
        Some((self.fold)())
    }

    fn function_name(&self, _: FuncId) -> Option<Cow<'_, str>> {
        Some("two\nlines".into())
    }
}

fn failure(set: Faulty) -> Error {
    let mut func = Function::new(&[], &[true]);
    let mut builder = Builder::new(&set, &mut func);
    let argument = builder.constant(true);
    let result = builder.value((), &[argument]);
    builder.end(Flow::Return([result][..].into()));
    builder.finish();
    let pipeline = Pipeline::from_names(&["dce", "fold"]).unwrap().verify_each(true);
    let error = optimize_module(&set, &mut [None, Some(func)], &pipeline).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(error.help().unwrap().contains("report it"));
    error
}

#[test]
fn a_panic_is_blamed() {
    let error = failure(Faulty { fold: || panic!("no rule") });
    assert_eq!(error.message(), r#"internal error: `fold` on function 1 "two\nlines" failed: no rule"#);
}

#[test]
fn invalid_ir_is_blamed() {
    let error = failure(Faulty { fold: || false });
    assert!(error.message().contains(r#"`fold` on function 1 "two\nlines" left invalid IR"#), "{error}");
}
