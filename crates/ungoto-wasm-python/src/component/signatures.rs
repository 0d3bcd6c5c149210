//! For each type of function: how to call a lifted one, and how to serve the call of a lowered one.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use ungoto_component::{Flat, Kind, Signature, Type};
use ungoto_python::string_literal;

use super::abi::{at, flat_names};
use super::naming::{all_of, snake_case};
use super::{Generator, function_text, tuple};

#[derive(Default)]
pub(super) struct Table {
    indices: FxHashMap<Rc<Signature>, usize>,
    /// Each with its `_call_N` and its `_serve_N`, where those are needed.
    rows: Vec<(Rc<Signature>, [Option<String>; 2])>,
}

pub(super) fn param_names(signature: &Signature) -> Vec<String> {
    all_of(signature.params.iter().map(|param| &param.0), snake_case)
}

fn param_types(signature: &Signature) -> Vec<Type> {
    signature.params.iter().map(|param| param.1).collect()
}

fn core_types(flats: &[Flat]) -> String {
    string_literal(&flats.iter().map(|flat| format!("{flat:?}").to_lowercase()).collect::<Vec<_>>().join(" "))
}

impl Generator<'_> {
    /// The name of its `_Signature`.
    pub(super) fn signature(
        &mut self,
        signature: &Rc<Signature>,
        is_called: bool,
        is_served: bool,
    ) -> String {
        let Table { indices, rows } = &mut self.signatures;
        let index = *indices.entry(signature.clone()).or_insert_with(|| {
            rows.push((signature.clone(), [None, None]));
            rows.len() - 1
        });
        if is_called {
            self.signatures.rows[index].1[0] =
                Some(self.define(format!("_call_{index}"), |this, name| this.call(name, signature)));
        }
        if is_served {
            self.signatures.rows[index].1[1] =
                Some(self.define(format!("_serve_{index}"), |this, name| this.serve(name, signature)));
        }
        format!("_SIGNATURE_{index}")
    }

    /// Whether its result is a `result`, whose error Python raises.
    pub(super) fn raises(&self, signature: &Signature) -> bool {
        matches!(signature.result, Some(Type::Defined(index)) if matches!(self.plan.types.kind(index), Kind::Result(..)))
    }

    pub(super) fn signature_definitions(&mut self) -> String {
        let mut text = String::new();
        for (index, (signature, functions)) in
            std::mem::take(&mut self.signatures.rows).into_iter().enumerate()
        {
            let names = param_names(&signature).into_iter().zip(&signature.params);
            let checks = tuple(
                names.map(|(name, param)| format!("({}, {})", string_literal(&name), self.checker(param.1))),
            );
            let result = signature.result.map_or("None".into(), |ty| self.checker(ty));
            let raises = crate::link::python_bool(self.raises(&signature));
            let [call, serve] = functions.map(|name| name.unwrap_or_else(|| "None".into()));
            text +=
                &format!("_SIGNATURE_{index} = _Signature({checks}, {result}, {raises}, {call}, {serve})\n");
        }
        text
    }

    fn is_returned_in_memory(&self, ty: Type) -> bool {
        self.plan.types.flat(&[ty]).is_none_or(|flat| flat.len() > 1)
    }

    /// The `_Type` of the core function that a lowered one is.
    pub(super) fn core_type(&self, signature: &Signature) -> String {
        let mut params = self.plan.types.flat(&param_types(signature)).unwrap_or(vec![Flat::I32]);
        let mut results = Vec::new();
        match signature.result {
            Some(ty) if self.is_returned_in_memory(ty) => params.push(Flat::I32),
            Some(ty) => results = self.flat(ty),
            None => {}
        }
        format!("_Type({}, {})", core_types(&params), core_types(&results))
    }

    /// An expression for `address`, which traps unless `fields` fit there.
    fn checked_address(&self, address: &str, fields: &[Type]) -> String {
        let (size, alignment) = self.plan.types.layout(fields);
        format!("side.within({address}, {size}, {alignment})")
    }

    /// Takes checked arguments, and gives the result for the user.
    fn call(&mut self, name: &str, signature: &Signature) -> String {
        let types = param_types(signature);
        let arguments: Vec<String> = (0..types.len()).map(|place| format!("a{place}")).collect();
        let mut lines = vec!["mark = side.enter()".to_owned()];
        if self.plan.types.flat(&types).is_some() {
            let lowered = types.iter().zip(&arguments).map(|(&ty, argument)| self.lower(ty, argument));
            lines.push(format!("result = side.run{}", tuple(lowered)));
        } else {
            let (size, alignment) = self.plan.types.layout(&types);
            lines.push(format!("p = side.allocate({size}, {alignment})"));
            for ((&ty, offset), argument) in types.iter().zip(self.plan.types.offsets(&types)).zip(&arguments)
            {
                lines.push(self.store(ty, &at("p", offset), argument));
            }
            lines.push("result = side.run(p)".into());
        }

        let value = match signature.result {
            Some(ty) if self.is_returned_in_memory(ty) => {
                lines.push(self.checked_address("result", &[ty]));
                self.load(ty, "result")
            }
            Some(ty) => self.lift(ty, &["result".into()]),
            None => "None".into(),
        };
        lines.push(format!(
            "return side.leave(mark, {value}, {})",
            if signature.result.is_some() { "(result,)" } else { "()" }
        ));
        function_text(name, &[vec!["side".to_owned()], arguments].concat(), &lines)
    }

    /// Takes core values, and gives them to `target` as values for the user. That gives a checked result.
    fn serve(&mut self, name: &str, signature: &Signature) -> String {
        let types = param_types(signature);
        let flat = self.plan.types.flat(&types);
        let mut params = flat_names(flat.as_ref().map_or(1, Vec::len));
        let mut lines = vec!["mark = side.go_out()".to_owned()];
        let arguments = if flat.is_some() {
            self.lift_all(&types, &params)
        } else {
            lines.push(self.checked_address("f0", &types));
            self.load_all(&types, "f0")
        };
        lines.push(format!("value = side.come_back(mark, target({}))", arguments.join(", ")));

        let result = match signature.result {
            Some(ty) if self.is_returned_in_memory(ty) => {
                params.push("p".into());
                lines.push(self.checked_address("p", &[ty]));
                lines.push(self.store(ty, "p", "value"));
                String::new()
            }
            Some(ty) => self.lower(ty, "value"),
            None => String::new(),
        };
        lines.push(format!("return side.resume({result})"));
        function_text(name, &[vec!["side".to_owned(), "target".to_owned()], params].concat(), &lines)
    }
}
